# Each case is an object, and then what is laid over it for a second apply.
- - &deployment
    apiVersion: apps/v1
    kind: Deployment
    metadata: {labels: {a: b, c: d}}
    spec:
      selector: {matchLabels: {app: web}}
      template: &template
        metadata: {labels: {app: web, tier: front}}
        spec: &spec
          containers: [{name: a, image: "a:1", args: [x, z], env: [{name: A, value: a}, {name: B, value: b}], ports: [{containerPort: 80}]}]
          volumes: [{name: data, emptyDir: {}}]
  - {}
- [*deployment, {metadata: {labels: {c: null}}, spec: {replicas: 2}}]
- [*deployment, {spec: {strategy: {type: Recreate}}}]
- [*deployment, {spec: {selector: {matchLabels: {tier: front}}}}]
- [*deployment, {spec: {template: {spec: {volumes: [{name: data, configMap: {name: a}}]}}}}]
- [*deployment, {spec: {template: {spec: {containers: [{name: b, image: b}, {name: a, image: a, args: [w], env: [{name: C}, {name: A, value: z}]}]}}}}]
- [&pod {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: "a:1"}]}}, {spec: {containers: [{name: a, image: "a:2"}]}}]
- [*pod, {metadata: {labels: {new: label}}}]
- [*pod, {spec: {containers: [{name: a, image: "a:1", args: [x]}]}}]
- [&set {apiVersion: apps/v1, kind: StatefulSet, spec: {selector: {matchLabels: {app: web}}, template: *template}}, {spec: {replicas: 3}}]
- [*set, {spec: {serviceName: other}}]
- [{apiVersion: apps/v1, kind: DaemonSet, spec: {selector: {matchLabels: {app: web}}, template: *template}}, {spec: {template: {metadata: {labels: {tier: back}}}}}]
- [&job {apiVersion: batch/v1, kind: Job, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}, {spec: {parallelism: 2}}]
- [*job, {spec: {template: {spec: {containers: [{name: a, image: b}]}}}}]
- [&service {apiVersion: v1, kind: Service, spec: {type: NodePort, selector: {a: b}, ports: [{port: 80}]}}, {spec: {type: ClusterIP}}]
- [*service, {spec: {ports: [{port: 81}], selector: {a: null, c: d}}}]
- [&claim {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}, {spec: {accessModes: [ReadOnlyMany]}}]
- [{apiVersion: v1, kind: ConfigMap, data: {a: b, c: d}}, {data: {a: null}}]
- [{apiVersion: v1, kind: ConfigMap, immutable: true, data: {a: b}}, {data: {a: c}}]
- [{apiVersion: v1, kind: Secret}, {type: example.com/other}]
- [{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: a}}, {roleRef: {name: b}}]
- [&widget {apiVersion: chain.example.com/v1, kind: Widget, spec: {size: 2, owner: ann, tags: [a], parts: [{name: a}]}}, {spec: {owner: bob}}]
- [*widget, {spec: {size: 3, tags: [b], parts: [{name: b}]}}]
