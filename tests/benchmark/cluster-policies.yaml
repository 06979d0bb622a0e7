apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: unprivileged}
spec:
  rules:
  - name: containers
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      failureAction: Audit
      message: Containers may not be privileged.
      pattern: {spec: {containers: [{=(securityContext): {=(privileged): "false"}}]}}
  - name: network
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      failureAction: Audit
      message: Pods may not use the host's network.
      pattern: {spec: {=(hostNetwork): "false"}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: pinned-and-limited}
spec:
  rules:
  - name: tag
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      failureAction: Audit
      message: Images need a fixed tag.
      pattern: {spec: {containers: [{image: "!*:latest"}]}}
  - name: memory
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      failureAction: Audit
      message: Containers need a memory limit of at most 1Gi.
      pattern: {spec: {containers: [{resources: {limits: {memory: "<=1Gi"}}}]}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: no-capabilities}
spec:
  rules:
  - name: drop
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      failureAction: Audit
      message: Containers must drop every capability.
      foreach:
      - list: request.object.spec.containers
        deny:
          conditions:
            all:
            - {key: ALL, operator: AnyNotIn, value: "{{ element.securityContext.capabilities.drop || `[]` }}"}
