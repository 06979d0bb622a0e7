apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: registries
tests:
  - name: company-images
    template: ../policies/registries.yaml
    constraint: ../policies/registries-constraint.yaml
    cases:
      - name: trusted
        object: trusted.yaml
        assertions:
          - violations: no
      - name: untrusted-init-container
        object: untrusted.yaml
        assertions:
          - violations: 1
            message: container setup pulls busybox
