# Lets hooks run Jobs in one namespace of a workload cluster. Apply it after rbac.yaml, with
# `kubectl apply -n NAMESPACE`, once for each namespace that holds a hook's CronJob.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nodepoolset-jobs}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodepoolset-jobs}
subjects:
- {kind: ServiceAccount, name: nodepoolset, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nodepoolset-jobs}
rules:
- {apiGroups: [batch], resources: [cronjobs], verbs: [get, list, watch]}
- {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, delete]}
