{{- /* The CRDs are templates, because Helm never upgrades what is in a chart's crds folder. */}}
{{- if .Values.crds.install }}
{{- $pattern := ternary "generated/**.yaml" "generated/*.yaml" .Values.fakeCloud.enabled }}
{{- range $path, $_ := .Files.Glob $pattern }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{- $_ := set $crd.metadata "annotations" $keep }}
{{- with include "nodepoolset.commonLabels" $ | fromJson }}{{ $_ := set $crd.metadata "labels" . }}{{ end }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
