{{- $operator := list . "operator" }}
{{- $available := eq .Values.controllerAvailabilityPolicy "HighlyAvailable" }}
{{- $tolerations := .Values.tolerations | default list }}
{{- if include "nodepoolset.updatesOwnNodes" . }}
{{- /* With no room elsewhere, the operator must come back to the node that it has drained. */}}
{{- $tolerations = append $tolerations (dict "key" "node.kubernetes.io/unschedulable" "operator" "Exists" "effect" "NoSchedule") }}
{{- end }}
{{- if dig "create" true .Values.serviceAccount }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- set (include "nodepoolset.metadata" $operator | fromYaml) "name" (include "nodepoolset.account" .) | toYaml | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- else if not .Values.serviceAccount.name }}
{{- fail "serviceAccount.create is false, so give the existing account's name in serviceAccount.name." }}
{{- else if .Values.serviceAccount.annotations }}
{{- fail "serviceAccount.create is false, so put serviceAccount.annotations on the existing account yourself." }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "nodepoolset.metadata" $operator | nindent 2 }}
spec:
  replicas: {{ ternary 2 1 $available }}
  strategy:
    # No surge: on two nodes, anti-affinity leaves no place for a third replica.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels:
      {{- include "nodepoolset.selector" $operator | nindent 6 }}
  template:
    metadata:
      labels: {{ include "nodepoolset.podLabels" $operator }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ include "nodepoolset.account" . | quote }}
      {{- include "nodepoolset.podSettings" (list . (.Values.extraVolumes | default list)) | nindent 6 }}
      tolerations: {{ toJson $tolerations }}
      {{- with include "nodepoolset.affinity" . | fromJson }}
      affinity: {{ toJson . }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      {{- $peers := include "nodepoolset.selector" $operator | fromYaml | dict "matchLabels" }}
      topologySpreadConstraints:
      {{- range . }}
      - {{ ternary . (set (deepCopy .) "labelSelector" $peers) (hasKey . "labelSelector") | toJson }}
      {{- end }}
      {{- end }}
      containers:
      - name: operator
        args:
        - run
        - --lease={{ .Release.Namespace }}/{{ include "nodepoolset.name" . }}
        - --listen=:{{ .Values.metrics.port }}
        {{- range .Values.watchNamespaces }}
        - --namespace={{ . }}
        {{- end }}
        {{- range include "nodepoolset.trusted" . | splitList "," }}
        - --trusted-namespace={{ . }}
        {{- end }}
        {{- range .Values.outboundHosts }}
        - {{ print "--outbound-host=" . | quote }}
        {{- end }}
        {{- /* Always on, since any set may name a workload cluster that runs a fake cloud. */}}
        - --backend=fake
        {{- range $value, $name := dict "aws" "aws" "gke" "gke" "clusterAPI" "cluster-api" "hypershift" "hypershift" "nodes" "nodes" }}
        {{- if dig $value "enabled" false $.Values.backends }}
        - --backend={{ $name }}
        {{- end }}
        {{- end }}
        {{- range .Values.backends.plugins }}
        - --backend={{ . }}
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ toJson . }}
        {{- end }}
        {{- include "nodepoolset.containerSettings" (list . (.Values.extraVolumeMounts | default list)) | nindent 8 }}
        resources: {{ include "nodepoolset.resources" . }}
        ports:
        - {name: http, containerPort: {{ .Values.metrics.port }}}
        startupProbe:
          httpGet: {path: /healthz, port: http}
          periodSeconds: 2
          failureThreshold: 60
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          periodSeconds: 5
          timeoutSeconds: 5
{{- if $available }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "nodepoolset.metadata" $operator | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "nodepoolset.selector" $operator | nindent 6 }}
{{- end }}
