apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: soundcontainers}
spec:
  crd:
    spec:
      names: {kind: SoundContainers}
      validation:
        openAPIV3Schema:
          type: object
          properties:
            limits: {type: array, items: {type: string}}
  targets:
  - target: admission.k8s.gatekeeper.sh
    rego: |
      package soundcontainers

      containers[c] { c := input.review.object.spec.containers[_] }
      containers[c] { c := input.review.object.spec.template.spec.containers[_] }
      containers[c] { c := input.review.object.spec.jobTemplate.spec.template.spec.containers[_] }

      violation[{"msg": msg}] {
        c := containers[_]
        c.securityContext.privileged
        msg := sprintf("%v is privileged", [c.name])
      }

      violation[{"msg": msg}] {
        c := containers[_]
        not regex.match(":[0-9]+[.][0-9]+$", c.image)
        msg := sprintf("%v has no version in %v", [c.name, c.image])
      }

      violation[{"msg": msg}] {
        c := containers[_]
        missing := {name | name := input.parameters.limits[_]} - {name | c.resources.limits[name]}
        count(missing) > 0
        msg := sprintf("%v has no limit on %v", [c.name, concat(", ", missing)])
      }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: SoundContainers
metadata: {name: sound-containers}
spec:
  match:
    kinds:
    - {apiGroups: ["", apps, batch], kinds: [Pod, Deployment, DaemonSet, StatefulSet, Job, CronJob]}
  parameters: {limits: [memory]}
