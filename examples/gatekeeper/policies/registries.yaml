apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: trustedregistries
spec:
  crd:
    spec:
      names:
        kind: TrustedRegistries
      validation:
        openAPIV3Schema:
          type: object
          properties:
            prefixes:
              type: array
              items: {type: string}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package trustedregistries

              import data.lib.pods

              violation contains {"msg": msg} if {
                some container in pods.containers
                not strings.any_prefix_match(container.image, input.parameters.prefixes)
                msg := sprintf("container %v pulls %v from an untrusted registry", [container.name, container.image])
              }
            libs:
              - |
                package lib.pods

                containers contains container if {
                  some list in ["initContainers", "containers", "ephemeralContainers"]
                  some container in input.review.object.spec[list]
                }
