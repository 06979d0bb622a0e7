# What `kubectl policy-audit` reads. It never writes. Only `doctor --probe` needs more: the right to create what it
# dry-runs. Add the kinds that your own policies match, generate or look up; the audit names any that it lacks.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: policy-audit
rules:
# Policies, exceptions and reports.
- apiGroups: [admissionregistration.k8s.io]
  resources:
  - mutatingadmissionpolicies
  - mutatingadmissionpolicybindings
  - mutatingwebhookconfigurations
  - validatingadmissionpolicies
  - validatingadmissionpolicybindings
  - validatingwebhookconfigurations
  verbs: [list]
- apiGroups:
  - kyverno.io
  - policies.kyverno.io
  - config.gatekeeper.sh
  - constraints.gatekeeper.sh
  - expansion.gatekeeper.sh
  - mutations.gatekeeper.sh
  - syncset.gatekeeper.sh
  - templates.gatekeeper.sh
  - openreports.io
  - wgpolicyk8s.io
  resources: ["*"]
  verbs: [list]
# Workloads, and what admission consults about them.
- apiGroups: [""]
  resources: [configmaps, limitranges, namespaces, persistentvolumeclaims, pods, replicationcontrollers, resourcequotas, serviceaccounts]
  verbs: [list]
- apiGroups: [apps]
  resources: [daemonsets, deployments, replicasets, statefulsets]
  verbs: [list]
- apiGroups: [batch]
  resources: [cronjobs, jobs]
  verbs: [list]
- apiGroups: [apiextensions.k8s.io, networking.k8s.io, node.k8s.io, scheduling.k8s.io, storage.k8s.io]
  resources: [customresourcedefinitions, ingressclasses, ingresses, priorityclasses, runtimeclasses, servicecidrs, storageclasses]
  verbs: [list]
# For the doctor: what stands behind webhooks, and access.
- apiGroups: ["", discovery.k8s.io, policy]
  resources: [endpointslices, nodes, poddisruptionbudgets, services]
  verbs: [list]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings, clusterroles, rolebindings, roles]
  verbs: [list]
- nonResourceURLs: [/metrics]
  verbs: [get]
# The audit asks only for Secrets' names and types, but RBAC cannot say so: this rule lets its holder read every Secret.
# Without it, run `doctor --skip token-secret,pull-secret-missing,rbac-path-to-admin`.
- apiGroups: [""]
  resources: [secrets]
  verbs: [list]
