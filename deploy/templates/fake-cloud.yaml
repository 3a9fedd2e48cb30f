{{- define "nodepoolset.rules.fakeCloud" }}
- {apiGroups: [nodepoolset.dev], resources: [fakeclouds, fakegroups], verbs: [list, watch]}
- {apiGroups: [nodepoolset.dev], resources: [fakemachines], verbs: [list, watch, create, patch, delete]}
- {apiGroups: [nodepoolset.dev], resources: [fakemachines/status], verbs: [patch]}
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, create, delete]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
- {apiGroups: [""], resources: [nodes/status, pods/status], verbs: [patch]}
{{- end }}

{{- if .Values.fakeCloud.enabled }}
{{- $cloud := list . "fake-cloud" }}
{{- $account := print (include "nodepoolset.name" .) "-fake-cloud" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "nodepoolset.metadata" $cloud | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "nodepoolset.metadata" $cloud | nindent 2 }}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "nodepoolset.selector" $cloud | nindent 6 }}
  template:
    metadata:
      labels: {{ include "nodepoolset.podLabels" $cloud }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ $account }}
      {{- include "nodepoolset.podSettings" (list . list) | nindent 6 }}
      tolerations: {{ toJson .Values.tolerations }}
      containers:
      - name: fake-cloud
        args: [fake-cloud, --taint-nodes]
        {{- include "nodepoolset.containerSettings" (list . list) | nindent 8 }}
        resources:
          requests: {cpu: 100m, memory: 128Mi}
          limits: {memory: 512Mi}
{{- $grant := dict "root" . "name" "fake-cloud" "account" $account }}
{{- include "nodepoolset.grant" (merge (dict "rules" (include "nodepoolset.rules.fakeCloud" .)) $grant) }}
{{- $heartbeats := "- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, patch]}" }}
{{- include "nodepoolset.grant" (merge (dict "rules" $heartbeats "namespace" "kube-node-lease") $grant) }}
{{- end }}
