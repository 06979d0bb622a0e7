# What the version 1 baselines beside this file were written from. Neither they nor this may change.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: tags}
spec:
  rules:
  - name: pinned
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate: {failureAction: Audit, pattern: {spec: {containers: [{image: "!*:latest"}]}}}
---
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: all, namespace: old}
spec:
  exceptions: [{policyName: gone, ruleNames: [pinned]}]
  match: {any: [{resources: {kinds: [Pod], namespaces: [old]}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "web:latest"}]}}
---
apiVersion: v1
kind: Pod
metadata:
  name: job-x2x7k
  namespace: shop
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: job, uid: "1", controller: true}]
spec: {containers: [{name: main, image: "job:latest"}]}
---
apiVersion: wgpolicyk8s.io/v1alpha2
kind: PolicyReport
metadata: {name: web, namespace: shop}
scope: {apiVersion: v1, kind: Pod, name: web-5d4f8c7b9-x2x7k}
results: [{policy: tags, rule: pinned, result: fail}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: default, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: default}]
