{{/*
`helm upgrade --reuse-values` takes its defaults from the earlier chart. So every value that 0.1.0
lacks may be missing, and its default is repeated where it is read.
*/}}

{{- define "nodepoolset.name" -}}
{{- $name := ternary .Release.Name (print "nodepoolset-" .Release.Name) (hasPrefix "nodepoolset" .Release.Name) -}}
{{ $name | replace "." "-" | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "nodepoolset.account" -}}
{{ .Values.serviceAccount.name | default (include "nodepoolset.name" .) }}
{{- end }}

{{- define "nodepoolset.trusted" -}}
{{ ternary .Values.trustedNamespaces (list .Release.Namespace) (kindIs "slice" .Values.trustedNamespaces) | join "," }}
{{- end }}

{{/* Empty unless a set can use the backend nodes on this cluster. */}}
{{- define "nodepoolset.updatesOwnNodes" -}}
{{ if and (dig "nodes" "enabled" false .Values.backends) .Values.ownCluster.enabled (include "nodepoolset.trusted" .) }}true{{ end }}
{{- end }}

{{/* For objects outside the release's namespace, where another release may have the same name. */}}
{{- define "nodepoolset.wideName" -}}
{{ include "nodepoolset.name" . }}.{{ .Release.Namespace }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "nodepoolset.selector" -}}
app.kubernetes.io/name: nodepoolset
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ VALUE), and gives the labels in that value. */}}
{{- define "nodepoolset.givenLabels" -}}
{{- $labels := get (first .).Values (last .) | default dict }}
{{- range $key, $_ := include "nodepoolset.selector" . | fromYaml }}
  {{- if hasKey $labels $key }}
    {{- fail (printf "%s: the chart selects its pods by %s, so remove that label" (last $) $key) }}
  {{- end }}
{{- end }}
{{- toJson $labels }}
{{- end }}

{{- define "nodepoolset.commonLabels" -}}
{{ include "nodepoolset.givenLabels" (list . "commonLabels") }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "nodepoolset.podLabels" -}}
{{- $common := include "nodepoolset.commonLabels" (first .) | fromJson }}
{{- $own := include "nodepoolset.givenLabels" (list (first .) "podLabels") | fromJson }}
{{- mergeOverwrite $common $own (include "nodepoolset.selector" . | fromYaml) | toJson }}
{{- end }}

{{/* Takes (list $ component), and gives the metadata of an object of that component. */}}
{{- define "nodepoolset.metadata" -}}
{{- $ := first . -}}
name: {{ include "nodepoolset.name" $ }}{{ if ne (last .) "operator" }}-{{ last . }}{{ end }}
namespace: {{ $.Release.Namespace | quote }}
{{- $version := dict "app.kubernetes.io/version" $.Chart.AppVersion }}
{{- $common := include "nodepoolset.commonLabels" $ | fromJson }}
labels:
  {{- mergeOverwrite $version $common (include "nodepoolset.selector" . | fromYaml) | toYaml | nindent 2 }}
{{- end }}

{{/* Takes (list $ volumes). */}}
{{- define "nodepoolset.podSettings" -}}
{{- $ := first . -}}
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
priorityClassName: {{ $.Values.priorityClassName | quote }}
nodeSelector: {{ toJson $.Values.nodeSelector }}
volumes:
- name: tmp
  emptyDir: {medium: Memory, sizeLimit: 16Mi}
{{- range last . }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* Takes (list $ volumeMounts). */}}
{{- define "nodepoolset.containerSettings" -}}
{{- $ := first . -}}
{{- with $.Values.image -}}
image: {{ printf "%s%s" .repository (ternary (print ":" (.tag | default $.Chart.AppVersion)) (print "@" .digest) (empty .digest)) | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
env:
- {name: NODEPOOLSET_LOG_FORMAT, value: json}
- {name: NODEPOOLSET_LOG_LEVEL, value: {{ $.Values.logLevel }}}
{{- range $.Values.env }}
- {{ toJson . }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
- {name: tmp, mountPath: /tmp}
{{- range last . }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* The operator's affinity: the given one, plus the terms that keep two replicas apart. */}}
{{- define "nodepoolset.affinity" -}}
{{- $affinity := deepCopy (.Values.affinity | default dict) }}
{{- if eq .Values.controllerAvailabilityPolicy "HighlyAvailable" }}
  {{- $peers := include "nodepoolset.selector" (list . "operator") | fromYaml | dict "matchLabels" }}
  {{- $byNode := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" $peers }}
  {{- $byZone := dict "weight" 100 "podAffinityTerm" (dict "topologyKey" "topology.kubernetes.io/zone" "labelSelector" $peers) }}
  {{- $apart := $affinity.podAntiAffinity | default dict }}
  {{- range $kind, $term := dict "required" $byNode "preferred" $byZone }}
    {{- $key := print $kind "DuringSchedulingIgnoredDuringExecution" }}
    {{- $_ := set $apart $key (prepend (get $apart $key | default list) $term) }}
  {{- end }}
  {{- $_ := set $affinity "podAntiAffinity" $apart }}
{{- end }}
{{- toJson $affinity }}
{{- end }}

{{/* The number that a quantity stands for. */}}
{{- define "nodepoolset.amount" -}}
{{- $scales := dict "" 1 "m" 0.001 "k" 1e3 "M" 1e6 "G" 1e9 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 -}}
{{- $unit := regexFind "[a-zA-Z]*$" (toString .) -}}
{{ mulf (trimSuffix $unit (toString .) | float64) (get $scales $unit) }}
{{- end }}

{{- define "nodepoolset.resources" -}}
{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- if and .Values.autopilot.enabled (include "nodepoolset.affinity" . | fromJson).podAntiAffinity }}
  {{- $_ := set $resources "requests" (merge ($resources.requests | default dict) (dict "cpu" "0" "memory" "0")) }}
  {{- range $amounts := $resources }}
    {{- range $name, $floor := dict "cpu" "500m" "memory" "512Mi" }}
      {{- if hasKey $amounts $name }}
        {{- if lt (include "nodepoolset.amount" (get $amounts $name) | float64) (include "nodepoolset.amount" $floor | float64) }}
          {{- $_ := set $amounts $name $floor }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- toJson $resources }}
{{- end }}

{{/* Takes root, name and rules, the namespace for a Role, and any account but the operator's. */}}
{{- define "nodepoolset.grant" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := dict "name" (print (include "nodepoolset.wideName" .root) "." .name) }}
{{- with include "nodepoolset.commonLabels" .root | fromJson }}{{ $_ := set $metadata "labels" . }}{{ end }}
{{- if .namespace }}{{ $_ := set $metadata "namespace" .namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $metadata }}
rules:
{{ .rules | trim }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $metadata.name }}}
subjects:
- kind: ServiceAccount
  name: {{ .account | default (include "nodepoolset.account" .root) | quote }}
  namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
