apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: needslabel
spec:
  crd:
    spec:
      names:
        kind: NeedsLabel
      validation:
        openAPIV3Schema:
          type: object
          properties:
            label: {type: string}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: K8sNativeValidation
          source:
            validations:
              - expression: variables.params.label in variables.anyObject.metadata.?labels.orValue({})
                messageExpression: "'the label ' + variables.params.label + ' is missing'"
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NeedsLabel
metadata:
  name: owned-workloads
spec:
  enforcementAction: warn
  match:
    kinds:
      - apiGroups: [apps]
        kinds: [Deployment, StatefulSet]
  parameters:
    label: owner
