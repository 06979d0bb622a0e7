# Lets developers debug their own builds.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: devs-debug-builds
  namespace: ci
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: debug-builds}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: devs}
---
# On-call no longer reads Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: on-call
  namespace: shop
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, delete]
- apiGroups: [""]
  resources: [pods/exec]
  verbs: [create]
