{{- $policy := .Values.networkPolicy | default dict }}
{{- if $policy.enabled }}
{{- $operator := list . "operator" }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "nodepoolset.metadata" $operator | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "nodepoolset.selector" $operator | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with an empty `from` would admit everyone, so with no peers there is no rule. */}}
  {{- with dig "metricsFrom" (list (dict "namespaceSelector" dict)) $policy }}
  ingress:
  - from: {{ toJson . }}
    ports: [{protocol: TCP, port: {{ $.Values.metrics.port }}}]
  {{- end }}
  egress: {{ dig "egress" (list dict) $policy | toJson }}
{{- end }}
