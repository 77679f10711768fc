apiVersion: v1
kind: ServiceAccount
metadata:
  name: widget-operator
  namespace: widgets # kpt-set: ${namespace}
---
# This install watches its own namespace only.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: widget-operator
  namespace: widgets # kpt-set: ${namespace}
rules:
  # Each Widget owns one ConfigMap.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [example.com]
    resources: [widgets]
    verbs: [get, list, watch, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: widget-operator
  namespace: widgets # kpt-set: ${namespace}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: widget-operator}
subjects:
  - {kind: ServiceAccount, name: widget-operator}
