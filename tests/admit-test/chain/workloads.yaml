# The Pods and claims that real controllers make of these must be those that the simulation derives.
apiVersion: apps/v1
kind: Deployment
metadata: {name: deployment}
spec:
  selector: {matchLabels: {app: deployment}}
  template:
    metadata: {labels: {app: deployment}, annotations: {a: b}}
    spec: {containers: [{name: a, image: "a:1", resources: {limits: {cpu: 100m}}}]}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: controller}
spec: {template: {metadata: {labels: {app: controller}}, spec: {containers: [{name: a, image: a}]}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: set}
spec:
  serviceName: peers
  selector: {matchLabels: {app: set}}
  template: {metadata: {labels: {app: set}}, spec: {containers: [{name: a, image: a, volumeMounts: [{name: disk, mountPath: /a}]}]}}
  volumeClaimTemplates: [{metadata: {name: disk}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: daemon}
spec:
  selector: {matchLabels: {app: daemon}}
  template:
    metadata: {labels: {app: daemon}}
    spec:
      hostNetwork: true
      tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}]
      containers: [{name: a, image: a, ports: [{containerPort: 80}]}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: job}
spec: {template: {metadata: {labels: {app: job}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed}
spec:
  completionMode: Indexed
  completions: 1
  template: {metadata: {labels: {app: indexed}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
