{{- with .Values.autopilot.cpuFloorPolicy }}
{{- if .enabled }}
{{- $version := "" }}
{{- range list "v1alpha1" "v1beta1" "v1" }}
  {{- if $.Capabilities.APIVersions.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) }}
    {{- $version = . }}
  {{- end }}
{{- end }}
{{- if not $version }}
  {{- fail "autopilot.cpuFloorPolicy.enabled: the cluster does not serve MutatingAdmissionPolicy. Turn that API on, or with helm template add --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" }}
{{- end }}
{{- if not (or .namespaces .namespaceSelector.matchLabels .namespaceSelector.matchExpressions) }}
  {{- fail "autopilot.cpuFloorPolicy.namespaces: list the namespaces whose pods to raise, or give a namespaceSelector" }}
{{- end }}
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ include "nodepoolset.wideName" $ }}.cpu-floor
  labels: {{ include "nodepoolset.commonLabels" $ }}
spec:
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  matchConditions:
  - name: has-anti-affinity
    expression: object.spec.?affinity.?podAntiAffinity.hasValue()
  # A pod-level request must cover the containers' requests, so raising one could make the pod
  # invalid.
  - name: no-pod-level-resources
    expression: "!has(object.spec.resources)"
  variables:
  - name: requests
    expression: >-
      object.spec.containers.map(c, int(
        quantity(string(c.?resources.?requests.?cpu.orValue('0'))).asApproximateFloat() * 1000.0 + 0.5))
  # The floor applies to the whole pod. The missing amount is added to the first container.
  - name: lacking
    expression: "{{ .millicores }} - variables.requests.sum()"
  - name: raised
    expression: string(variables.requests[0] + variables.lacking) + 'm'
  - name: first
    expression: object.spec.containers[0]
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration:
      expression: >-
        variables.lacking <= 0 ? Object{} : Object{spec: Object.spec{containers: [
          Object.spec.containers{
            name: variables.first.name,
            resources: Object.spec.containers.resources{
              requests: {'cpu': variables.raised},
              limits: quantity(string(variables.first.?resources.?limits.?cpu.orValue(variables.raised)))
                .isLessThan(quantity(variables.raised)) ? {'cpu': variables.raised} : {}
            }
          }
        ]}}
---
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ include "nodepoolset.wideName" $ }}.cpu-floor
  labels: {{ include "nodepoolset.commonLabels" $ }}
spec:
  policyName: {{ include "nodepoolset.wideName" $ }}.cpu-floor
  matchResources:
    namespaceSelector:
      matchLabels: {{ toJson (.namespaceSelector.matchLabels | default dict) }}
      {{- $expressions := .namespaceSelector.matchExpressions | default list }}
      {{- if .namespaces }}
      {{- $expressions = append $expressions (dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" .namespaces) }}
      {{- end }}
      matchExpressions: {{ toJson $expressions }}
{{- end }}
{{- end }}
