apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: unprivileged}
spec:
  validationActions: [Audit]
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}]
  validations:
  - expression: object.spec.containers.all(c, !c.?securityContext.?privileged.orValue(false))
    message: Containers may not be privileged.
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: pinned}
spec:
  validationActions: [Audit]
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}]
  variables:
  - {name: images, expression: "object.spec.containers.map(c, c.image)"}
  validations:
  - expression: variables.images.all(image, image.matches(':[0-9]+[.][0-9]+$'))
    message: Images need a version.
