apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: pin-image-tags
  annotations: {policies.kyverno.io/severity: medium}
spec:
  rules:
  - name: no-latest
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Audit
      message: Name a version, not the latest tag.
      pattern:
        spec:
          containers:
          - image: "!*:latest"
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-host-paths
  annotations: {policies.kyverno.io/severity: high}
spec:
  rules:
  - name: volumes
    match:
      any:
      - resources: {kinds: [Pod]}
    validate:
      failureAction: Audit
      message: Do not mount the node's files.
      pattern:
        spec:
          =(volumes):
          - X(hostPath): "null"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: team-label}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}
  validations:
  - expression: has(object.metadata.labels) && 'team' in object.metadata.labels
    message: Add a team label.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: team-label}
spec:
  policyName: team-label
  validationActions: [Audit]
