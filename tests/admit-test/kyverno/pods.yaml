apiVersion: v1
kind: Pod
metadata: {name: bare}
spec:
  containers: [{name: app, image: nginx}]
---
apiVersion: v1
kind: Pod
metadata:
  name: hardened
  namespace: shop
  labels: {app.kubernetes.io/name: web, team: shop}
  annotations: {example.com/owner: shop}
  finalizers: [example.com/keep]
spec:
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: app
      image: registry.example/web:1.2
      imagePullPolicy: IfNotPresent
      ports: [{containerPort: 8080, protocol: TCP}, {containerPort: 53, protocol: UDP}]
      env: [{name: MODE, value: live}, {name: LEVEL, value: "3"}]
      resources: {requests: {memory: 128Mi, cpu: 100m}, limits: {memory: 256Mi}}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    - name: proxy
      image: registry.example/proxy:latest
      resources: {requests: {memory: 1Gi}, limits: {memory: 512Mi}}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL], add: [NET_ADMIN]}}
---
apiVersion: v1
kind: Pod
metadata: {name: agent, namespace: ops, labels: {team: ops}}
spec:
  hostNetwork: true
  securityContext: {runAsNonRoot: false, sysctls: [{name: kernel.msgmax, value: "1"}]}
  initContainers: [{name: setup, image: "busybox:1", securityContext: {runAsUser: 0}}]
  containers:
    - name: proxy
      image: registry.example/proxy:2
      ports: [{containerPort: 80, hostPort: 80}]
      securityContext: {privileged: true, allowPrivilegeEscalation: true, seccompProfile: {type: Unconfined}}
      volumeMounts: [{name: socket, mountPath: /run}]
  volumes: [{name: socket, hostPath: {path: /var/run/docker.sock}}, {name: scratch, emptyDir: {}}]
  tolerations: [{operator: Exists}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {team: shop}}
spec:
  replicas: 3
  template:
    metadata: {labels: {team: web}}
    spec:
      securityContext: {seccompProfile: {type: Unconfined}}
      containers: [{name: app, image: "registry.example/web:latest"}, {name: log, image: "fluent/bit:3"}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report, namespace: shop}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        spec:
          containers: [{name: job, image: "registry.example/report@sha256:ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"}]
