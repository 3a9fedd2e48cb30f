{{- define "nodepoolset.rules.lease" }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "nodepoolset.name" . }}]
  verbs: [list, watch, patch]
{{- end }}

{{- define "nodepoolset.rules.sets" }}
- {apiGroups: [nodepoolset.dev], resources: [nodepoolsets], verbs: [get, list, watch, patch]}
- {apiGroups: [nodepoolset.dev], resources: [nodepoolsets/status], verbs: [patch]}
- {apiGroups: [""], resources: [events], verbs: [create]}
- {apiGroups: [""], resources: [secrets], verbs: [get]}
{{- end }}

{{- $lease := include "nodepoolset.rules.lease" . }}
{{- include "nodepoolset.grant" (dict "root" . "name" "lease" "rules" $lease "namespace" .Release.Namespace) }}

{{- range .Values.watchNamespaces | default (list "") }}
{{- $rules := include "nodepoolset.rules.sets" $ }}
{{- include "nodepoolset.grant" (dict "root" $ "name" "sets" "rules" $rules "namespace" .) }}
{{- end }}

{{- if .Values.ownCluster.enabled }}
{{- include "nodepoolset.grant" (dict "root" . "name" "nodes" "rules" (.Files.Get "rules/nodes.yaml")) }}
{{- if .Values.fakeCloud.enabled }}
{{- include "nodepoolset.grant" (dict "root" . "name" "fake-backend" "rules" (.Files.Get "rules/fake-backend.yaml")) }}
{{- end }}
{{- end }}
