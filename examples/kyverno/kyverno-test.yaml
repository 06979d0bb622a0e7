apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: example
policies:
  - policies/secure-defaults.yaml
  - policies/images.yaml
  - policies/replicas.yaml
  - policies/team-namespace.yaml
exceptions:
  - policies/exception.yaml
resources:
  - namespace.yaml
  - pod.yaml
  - workloads.yaml
results:
  - {policy: secure-defaults, rule: fill-in, kind: Pod, resources: [web], result: pass, patchedResources: expected/web.yaml}
  - {policy: secure-defaults, rule: restricted, kind: Pod, resources: [web], result: pass}
  - {policy: secure-defaults, rule: restricted, kind: Deployment, resources: [debug], result: fail}
  - {policy: secure-defaults, rule: restricted, kind: DaemonSet, resources: [node-agent], result: skip}
  - {policy: images, rule: our-registry, kind: Pod, resources: [web], result: pass}
  - {policy: images, rule: our-registry, kind: Deployment, resources: [debug], result: fail}
  - {policy: images, rule: fixed-tag, kind: Deployment, resources: [debug], result: fail}
  - {policy: replicas, rule: at-most-ten, kind: Deployment, resources: [debug], result: fail}
  - {policy: team-namespace, rule: deny-ingress, kind: Namespace, resources: [payments], result: pass, generatedResource: expected/payments.yaml}
  - {policy: team-namespace, rule: quota, kind: Namespace, resources: [payments], result: pass, generatedResource: expected/payments.yaml}
  - {policy: team-namespace, rule: default-requests, kind: Namespace, resources: [payments], result: pass, generatedResource: expected/payments.yaml}
  - {policy: team-namespace, rule: editors, kind: Namespace, resources: [payments], result: pass, generatedResource: expected/payments.yaml}
