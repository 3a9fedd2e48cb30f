# Lets surgeSingleReplicas restart Deployments in one namespace of a workload cluster. Apply it after
# rbac.yaml, with `kubectl apply -n NAMESPACE`, once for each such namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: nodepoolset-deployments}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodepoolset-deployments}
subjects:
- {kind: ServiceAccount, name: nodepoolset, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: nodepoolset-deployments}
rules:
- {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nodepoolset-restarts}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodepoolset-restarts}
subjects:
- {kind: ServiceAccount, name: nodepoolset, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nodepoolset-restarts}
rules:
- {apiGroups: [apps], resources: [deployments], verbs: [patch]}
