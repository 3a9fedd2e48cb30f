{{- $operator := list . "operator" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "nodepoolset.metadata" $operator | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "nodepoolset.selector" $operator | nindent 4 }}
  ports:
  - {name: http, port: {{ .Values.metrics.port }}, targetPort: http}
{{- if .Values.metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "nodepoolset.metadata" $operator | fromYaml | merge (pick .Values.metrics.serviceMonitor "labels") | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "nodepoolset.selector" $operator | nindent 6 }}
  endpoints:
  # honorLabels keeps the set's namespace in the namespace label, instead of the operator's.
  - {port: http, honorLabels: true}
{{- end }}
{{- if .Values.metrics.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "nodepoolset.metadata" $operator | fromYaml | merge (pick .Values.metrics.alerts "labels") | toYaml | nindent 2 }}
spec:
  {{- $leader := "nodepoolset_leader" }}
  {{- if .Values.metrics.serviceMonitor.enabled }}
  {{- /* Another release's leader must not hide that this one has none. The job is the Service's name. */}}
  {{- $leader = printf "%s{namespace=%q,job=%q}" $leader .Release.Namespace (include "nodepoolset.name" .) }}
  {{- end }}
  {{- .Files.Get "rules/alerts.yaml" | replace "nodepoolset_leader" $leader | nindent 2 }}
{{- end }}
{{- with .Values.metrics.dashboard }}
{{- if .enabled }}
{{- $metadata := include "nodepoolset.metadata" (list $ "dashboard") | fromYaml }}
{{- $_ := mergeOverwrite $metadata (dict "labels" (dict "grafana_dashboard" "1")) (pick . "labels") }}
{{- with .annotations }}
{{- $_ := set $metadata "annotations" . }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- toYaml $metadata | nindent 2 }}
data:
  nodepoolset.json: |
    {{- $.Files.Get "dashboards/nodepoolset.json" | nindent 4 }}
{{- end }}
{{- end }}
