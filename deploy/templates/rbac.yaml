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
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- {apiGroups: [apps], resources: [controllerrevisions], verbs: [get, list, create, patch, delete]}
- {apiGroups: [""], resources: [secrets], verbs: [get]}
{{- with .Values.backends.clusterAPI }}
{{- if .enabled }}
- {apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [list, watch]}
- {apiGroups: [cluster.x-k8s.io], resources: [machinesets], verbs: [list, watch, patch]}
- {apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [list, watch, patch, delete]}
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: {{ toJson .templateResources }}
  verbs: [get, create, delete]
- apiGroups: [bootstrap.cluster.x-k8s.io]
  resources: [kthreesconfigtemplates, kubeadmconfigtemplates, rke2configtemplates]
  verbs: [get, create, patch, delete]
- {apiGroups: [cluster.x-k8s.io], resources: [machinehealthchecks], verbs: [list]}
{{- end }}
{{- end }}
{{- if .Values.backends.hypershift.enabled }}
- {apiGroups: [hypershift.openshift.io], resources: [hostedclusters], verbs: [list, watch]}
- apiGroups: [hypershift.openshift.io]
  resources: [nodepools]
  verbs: [get, list, watch, create, patch, delete]
{{- end }}
{{- end }}

{{- define "nodepoolset.rules.quotas" }}
- {apiGroups: [nodepoolset.dev], resources: [surgequotas], verbs: [get, list, watch]}
- {apiGroups: [nodepoolset.dev], resources: [surgequotas/status], verbs: [patch]}
{{- end }}

{{- define "nodepoolset.rules.leaders" }}
- {apiGroups: [nodepoolset.dev], resources: [nodepoolsets], verbs: [list, watch]}
{{- end }}

{{- /* HyperShift's Machines are in each hosted control plane's namespace, which the chart cannot know. */}}
{{- define "nodepoolset.rules.hostedMachines" }}
- {apiGroups: [cluster.x-k8s.io], resources: [machinedeployments], verbs: [get, list, watch, patch]}
- {apiGroups: [cluster.x-k8s.io], resources: [machinesets], verbs: [list, watch]}
- {apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [list, watch, patch, delete]}
{{- end }}

{{- $lease := include "nodepoolset.rules.lease" . }}
{{- include "nodepoolset.grant" (dict "root" . "name" "lease" "rules" $lease "namespace" .Release.Namespace) }}

{{- range .Values.watchNamespaces | default (list "") }}
{{- $rules := include "nodepoolset.rules.sets" $ }}
{{- include "nodepoolset.grant" (dict "root" $ "name" "sets" "rules" $rules "namespace" .) }}
{{- end }}

{{- range .Values.leaderNamespaces }}
{{- if and $.Values.watchNamespaces (not (has . $.Values.watchNamespaces)) }}
{{- $rules := include "nodepoolset.rules.leaders" $ }}
{{- include "nodepoolset.grant" (dict "root" $ "name" "leaders" "rules" $rules "namespace" .) }}
{{- end }}
{{- end }}

{{- /* A SurgeQuota has no namespace, so this is a ClusterRole even with watchNamespaces. */}}
{{- if dig "enabled" true (.Values.surgeQuotas | default dict) }}
{{- $rules := include "nodepoolset.rules.quotas" . }}
{{- include "nodepoolset.grant" (dict "root" . "name" "quotas" "rules" $rules) }}
{{- end }}

{{- if .Values.backends.hypershift.enabled }}
{{- $rules := include "nodepoolset.rules.hostedMachines" . }}
{{- include "nodepoolset.grant" (dict "root" . "name" "hosted-machines" "rules" $rules) }}
{{- end }}

{{- if and (include "nodepoolset.updatesOwnNodes" .) (not .Values.jobNamespaces) }}
{{- fail "backends.nodes updates each node with a Job, so list that Job's namespace in jobNamespaces. If the operator manages only other clusters, set ownCluster.enabled to false instead." }}
{{- end }}

{{- range .Values.jobNamespaces }}
{{- if not $.Values.ownCluster.enabled }}
{{- fail "jobNamespaces grants rights in this cluster, so it needs ownCluster.enabled. For another cluster, apply workload-cluster/jobs.yaml there." }}
{{- end }}
{{- include "nodepoolset.grant" (dict "root" $ "name" "jobs" "rules" ($.Files.Get "rules/jobs.yaml") "namespace" .) }}
{{- end }}

{{- if .Values.surgeNamespaces }}
{{- if not .Values.ownCluster.enabled }}
{{- fail "surgeNamespaces grants rights in this cluster, so it needs ownCluster.enabled. For another cluster, apply workload-cluster/deployments.yaml there." }}
{{- end }}
{{- include "nodepoolset.grant" (dict "root" . "name" "deployments" "rules" (.Files.Get "rules/deployments.yaml")) }}
{{- range .Values.surgeNamespaces }}
{{- include "nodepoolset.grant" (dict "root" $ "name" "restarts" "rules" ($.Files.Get "rules/restarts.yaml") "namespace" (trimAll "*" .)) }}
{{- end }}
{{- end }}

{{- if .Values.ownCluster.enabled }}
{{- include "nodepoolset.grant" (dict "root" . "name" "nodes" "rules" (.Files.Get "rules/nodes.yaml")) }}
{{- if .Values.fakeCloud.enabled }}
{{- include "nodepoolset.grant" (dict "root" . "name" "fake-backend" "rules" (.Files.Get "rules/fake-backend.yaml")) }}
{{- end }}
{{- end }}
