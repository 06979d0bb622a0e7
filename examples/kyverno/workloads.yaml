apiVersion: apps/v1
kind: Deployment
metadata:
  name: debug
  namespace: default
spec:
  replicas: 12
  selector:
    matchLabels: {app: debug}
  template:
    metadata:
      labels: {app: debug}
    spec:
      containers:
        - name: shell
          image: busybox
          securityContext: {allowPrivilegeEscalation: true}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: node-agent
  namespace: monitoring
spec:
  selector:
    matchLabels: {app: node-agent}
  template:
    metadata:
      labels: {app: node-agent}
    spec:
      hostNetwork: true
      containers:
        - name: agent
          image: registry.example/node-agent:2.0
