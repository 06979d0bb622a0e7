# The first policy fills in a safe default, and the second refuses a Pod that opts out.
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata:
  name: default-non-root
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  matchConditions:
    - name: unset
      expression: "!object.spec.?securityContext.runAsNonRoot.hasValue()"
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          Object{spec: Object.spec{securityContext: Object.spec.securityContext{runAsNonRoot: true}}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: require-non-root
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  validations:
    - expression: object.spec.?securityContext.runAsNonRoot.orValue(false) == true
      message: Pods must not run as root.
---
apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata: {name: node-agent, namespace: shop}
spec:
  policyRefs:
    - {kind: ValidatingPolicy, name: require-non-root}
  matchConditions:
    - name: agent
      expression: object.metadata.name == 'node-agent'
