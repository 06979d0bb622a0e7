apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: replicas
spec:
  rules:
    - name: at-most-ten
      match:
        any:
          - resources: {kinds: [Deployment]}
      validate:
        failureAction: Enforce
        cel:
          expressions:
            - expression: object.spec.?replicas.orValue(1) <= 10
              message: A Deployment has at most ten replicas.
