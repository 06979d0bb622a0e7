apiVersion: v1
kind: Pod
metadata: {name: debug, namespace: shop}
spec:
  securityContext:
    runAsNonRoot: false
  containers:
    - {name: shell, image: registry.example.com/tools/shell:2}
---
apiVersion: v1
kind: Pod
metadata: {name: node-agent, namespace: shop}
spec:
  securityContext:
    runAsNonRoot: false
  containers:
    - {name: agent, image: registry.example.com/tools/agent:7}
