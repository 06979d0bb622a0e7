# What random states and objects are made of. Each list under `rare` holds mostly faults.
cluster:
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000, preemptionPolicy: Never}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 10, globalDefault: true}
- apiVersion: node.k8s.io/v1
  kind: RuntimeClass
  metadata: {name: sandbox}
  handler: sandbox
  overhead: {podFixed: {cpu: 0.05, memory: 32Mi}}
  scheduling: {nodeSelector: {runtime: sandbox}, tolerations: [{key: sandbox, operator: Exists}]}
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: plain}, handler: plain}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: example.com/fast}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
  provisioner: example.com/standard
- apiVersion: networking.k8s.io/v1
  kind: IngressClass
  metadata: {name: edge, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}
  spec: {controller: example.com/edge}
- apiVersion: admissionregistration.k8s.io/v1beta1
  kind: MutatingAdmissionPolicy
  metadata: {name: sidecar}
  spec:
    reinvocationPolicy: IfNeeded
    failurePolicy: Fail
    matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}
    mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          Object{metadata: Object.metadata{labels: {"meshed": "yes"}}, spec: Object.spec{containers: [
          Object.spec.containers{name: "proxy", image: "proxy:1", env: [Object.spec.containers.env{name: "A", value: "b"}]}]}}
- apiVersion: admissionregistration.k8s.io/v1beta1
  kind: MutatingAdmissionPolicyBinding
  metadata: {name: sidecar}
  spec: {policyName: sidecar, matchResources: {namespaceSelector: {matchLabels: {mesh: "on"}}}}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: pinned}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}
    validations:
    - {expression: "object.spec.containers.all(c, c.imagePullPolicy != 'Always')", message: images must be pinned}
    - {expression: "!has(object.spec.hostPID)", message: hostPID is set}
    - {expression: "object.status.qosClass != 'BestEffort' || object.spec.priority < 100", message: priority needs requests}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: pinned}
  spec: {policyName: pinned, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {strict: "on"}}}}

namespace-labels:
- {pod-security.kubernetes.io/enforce: baseline}
- {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/warn: restricted}
- {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/enforce-version: v1.24}
- {mesh: "on"}
- {mesh: "on", strict: "on"}
- {strict: "on"}

accounts:
- {metadata: {name: default}}
- {metadata: {name: quiet}, automountServiceAccountToken: false}
- {metadata: {name: puller}, imagePullSecrets: [{name: registry}]}
- metadata: {name: guarded, annotations: {kubernetes.io/enforce-mountable-secrets: "true"}}
  secrets: [{name: allowed}]

limits:
- [{type: Container, max: {cpu: 1, memory: 1Gi}}]
- [{type: Container, default: {cpu: 200m, memory: 128Mi}, defaultRequest: {cpu: 100m}}]
- [{type: Container, min: {cpu: 50m}, default: {cpu: 500m, memory: 256Mi}, maxLimitRequestRatio: {cpu: 4}}]
- [{type: Container, defaultRequest: {memory: 64Mi}}, {type: Pod, max: {memory: 1Gi}, min: {memory: 100Mi}}]
- [{type: Container, default: {cpu: 300m, memory: 200M}}, {type: Pod, max: {cpu: 1500m}}]
- [{type: PersistentVolumeClaim, min: {storage: 1Gi}, max: {storage: 8Gi}}]

quotas:
- {hard: {pods: 7}}
- {hard: {count/pods: 9, count/deployments.apps: 1, count/jobs.batch: 1, configmaps: 1, secrets: 1}}
- {hard: {requests.cpu: 3, requests.memory: 3Gi}}
- {hard: {cpu: 2500m, limits.memory: 4Gi}}
- {hard: {limits.cpu: 5, requests.ephemeral-storage: 1Gi, requests.example.com/gpu: 1}}
- {hard: {services: 2, services.nodeports: 1, services.loadbalancers: 1}}
- {hard: {requests.storage: 10Gi, persistentvolumeclaims: 3, standard.storageclass.storage.k8s.io/requests.storage: 4Gi}}
- {hard: {pods: 2}, scopes: [BestEffort]}
- {hard: {pods: 5, requests.cpu: 2}, scopes: [NotBestEffort, NotTerminating]}
- {hard: {pods: 1}, scopes: [Terminating]}
- {hard: {pods: 0}, scopes: [CrossNamespacePodAffinity]}
- {hard: {pods: 1}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}}
- {hard: {pods: 1}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: NotIn, values: [usual]}]}}

rules:
- [{apiGroups: ["*"], resources: ["*"], verbs: [create, get]}]
- [{apiGroups: ["", rbac.authorization.k8s.io], resources: [pods, roles, rolebindings], verbs: [create, get]}]

container:
  common:
  - {image: nginx}
  - {image: "registry.example.com:5000/team/app:latest", imagePullPolicy: IfNotPresent}
  - {resources: {requests: {cpu: 0.1, memory: 128Mi}, limits: {cpu: 300m, memory: 0.25Gi}}}
  - {resources: {requests: {cpu: 250m, memory: 100M}, limits: {cpu: 250m, memory: 100M}}}
  - {resources: {limits: {cpu: 1000m, memory: 512Mi}}}
  - {resources: {limits: {cpu: 2, memory: 1536Mi, ephemeral-storage: 600Mi}}}
  - {resources: {requests: {cpu: 400m}}}
  - {resources: {requests: {cpu: "0.0101", memory: 1e8}}}
  - {resources: {limits: {example.com/gpu: 1}}}
  - {resources: null, args: [], env: null, workingDir: "", stdin: false}
  - {ports: [{containerPort: 80, name: http}, {containerPort: 53, protocol: UDP, hostPort: 0}]}
  - {env: [{name: A, value: ""}, {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}
  - {env: [{name: C, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]}
  - {env: [{name: D, valueFrom: {secretKeyRef: {name: other, key: k, optional: false}}}]}
  - {envFrom: [{secretRef: {name: allowed}}, {configMapRef: {name: settings}, prefix: X_}]}
  - {volumeMounts: [{name: data, mountPath: /data, readOnly: false}]}
  - {volumeMounts: [{name: data, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]}
  - {securityContext: {privileged: false, runAsUser: 0}}
  - &hardened
    securityContext:
      {allowPrivilegeEscalation: false, runAsNonRoot: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
  - *hardened
  rare:
  - {livenessProbe: {httpGet: {port: 80}, initialDelaySeconds: 0}, readinessProbe: {grpc: {port: 9000}, periodSeconds: 5}}
  - {lifecycle: {preStop: {httpGet: {port: http}}}, startupProbe: {exec: {command: [ok]}}}
  - {securityContext: {privileged: true}}
  - {securityContext: {capabilities: {add: [NET_ADMIN]}}}
  - {image: ""}
  - {name: Main_1}
  - {name: c0}
  - {imagePullPolicy: Sometimes}
  - {securitycontext: {}}
  - {command: sleep}
  - {ports: [{containerPort: "80"}]}
  - {ports: [{containerPort: 70000}]}
  - {ports: [{containerPort: 80, name: a-name-that-is-too-long}]}
  - {ports: [{containerPort: 80, name: web}, {containerPort: 81, name: web}]}
  - {ports: [{containerPort: 80, hostPort: 8080}]}
  - {env: [{name: A, value: 1}]}
  - {env: [{name: "A=B"}]}
  - {env: [{name: A, value: b, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}
  - {resources: {requests: {cpu: 2}, limits: {cpu: 1}}}
  - {resources: {limits: {memory: 1GB}}}
  - {resources: {requests: {cpus: 1}}}
  - {resources: {requests: {example.com/gpu: 1}}}
  - {volumeMounts: [{name: missing, mountPath: /a}]}
  - {volumeMounts: [{name: data, mountPath: /a}, {name: data, mountPath: /a}]}
  - {volumeMounts: [{name: data, mountPath: /a, subPath: /b}]}
  - {livenessProbe: {periodSeconds: 5}}
  - {livenessProbe: {tcpSocket: {port: 80}, successThreshold: 2}}
  - {securityContext: {seccompProfile: {type: Localhost}}}
  - {securityContext: {runAsUser: -1}}

template:
  common:
  - {spec: {serviceAccountName: quiet}}
  - {spec: {serviceAccount: puller}}
  - {spec: {serviceAccountName: guarded}}
  - {spec: {automountServiceAccountToken: false}}
  - {spec: {automountServiceAccountToken: true, hostPID: false, hostNetwork: false, nodeSelector: {}}}
  - {spec: {imagePullSecrets: [{name: own}]}}
  - {spec: {priorityClassName: high}}
  - {spec: {runtimeClassName: sandbox}}
  - {spec: {runtimeClassName: plain}}
  - {spec: {tolerations: [{operator: Exists}]}}
  - {spec: {tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 0}]}}
  - {spec: {tolerations: [{key: sandbox, operator: Equal, value: a, effect: NoSchedule}]}}
  - {spec: {volumes: [{name: data, secret: {secretName: allowed}}]}}
  - {spec: {volumes: [{name: data, secret: {secretName: other, defaultMode: 0400}}]}}
  - {spec: {volumes: [{name: data, projected: {sources: [{secret: {name: other}}, {serviceAccountToken: {path: t}}]}}]}}
  - {spec: {volumes: [{name: data, emptyDir: {sizeLimit: 1024Mi}}, {name: more, configMap: {name: settings}}]}}
  - {spec: {volumes: [{name: data, downwardAPI: {items: [{path: l, fieldRef: {fieldPath: metadata.labels}}]}}]}}
  - {spec: {securityContext: {runAsNonRoot: true, fsGroup: 0}, terminationGracePeriodSeconds: 0}}
  - {metadata: {annotations: {note: ""}, creationTimestamp: null}}
  - spec:
      topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [app]}
  rare:
  - {spec: {activeDeadlineSeconds: 60}}
  - {spec: {hostNetwork: true}}
  - {spec: {hostPID: true}}
  - {spec: {volumes: [{name: data, hostPath: {path: /var}}]}}
  - {spec: {resources: {limits: {cpu: 4, memory: 4Gi}}}}
  - {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/c0: runtime/default}}}
  - {spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, namespaces: [a]}]}}}}
  - spec:
      volumes:
      - {name: data, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
  - {spec: {priority: 5}}
  - {spec: {preemptionPolicy: Never}}
  - {spec: {overhead: {cpu: 1}}}
  - {spec: {runtimeClassName: sandbox, nodeSelector: {runtime: other}}}
  - {spec: {restartPolicy: Never}}
  - {spec: {restartPolicy: Always}}
  - {spec: {dnsPolicy: None}}
  - {spec: {hostname: a.b}}
  - {spec: {nodeSelector: {disk: "not valid"}}}
  - {spec: {tolerations: [{value: a}]}}
  - {spec: {volumes: [{name: data}, {name: data}]}}
  - {spec: {volumes: [{name: data, emptyDir: {}, secret: {secretName: allowed}}]}}
  - {spec: {volumes: [{name: data, persistentVolumeClaim: {}}]}}
  - {spec: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 0, preference: {}}]}}}}
  - {metadata: {labels: {app: other}}}
  - {metadata: {labels: {version: "1.0 beta"}}}
  - {metadata: {annotations: {"bad key": a}}}
  - {spec: {serviceAcountName: quiet}}

# `template` is where the Pod template goes. A kind is listed as often as it should come up.
kinds:
- &pod {base: {apiVersion: v1, kind: Pod}, template: [], rare: [{metadata: {name: Not_A_Name}}, {status: {phase: Running}}]}
- *pod
- *pod
- *pod
- *pod
- *pod
- *pod
- *pod
- *pod
- *pod
- *pod
- *pod
- *pod
- *pod
- base: {apiVersion: apps/v1, kind: Deployment, spec: {selector: {matchLabels: {app: web}}}}
  template: [spec, template]
  common: [{spec: {replicas: 0}}, {spec: {strategy: {type: Recreate}, paused: false}}, {spec: {strategy: {rollingUpdate: {maxSurge: 1}}}}]
  rare:
  - {spec: {replicas: -1}}
  - {spec: {replicas: "2"}}
  - {spec: {selector: null}}
  - {spec: {strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}}}}
  - {spec: {minReadySeconds: 700}}
- base: {apiVersion: apps/v1, kind: StatefulSet, spec: {selector: {matchLabels: {app: web}}}}
  template: [spec, template]
  common:
  - {spec: {serviceName: web}}
  - {spec: {updateStrategy: {type: RollingUpdate}}}
  - {spec: {volumeClaimTemplates: [{metadata: {name: disk}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}
  rare: [{spec: {podManagementPolicy: Any}}, {spec: {serviceName: a.b}}]
- base: {apiVersion: apps/v1, kind: DaemonSet, spec: {selector: {matchLabels: {app: web}}}}
  template: [spec, template]
  common: [{spec: {updateStrategy: {type: OnDelete}}}]
  rare: [{spec: {updateStrategy: {rollingUpdate: {maxSurge: 1}}}}]
- base: {apiVersion: batch/v1, kind: Job, spec: {template: {spec: {restartPolicy: Never}}}}
  template: [spec, template]
  common: [{spec: {parallelism: 2}}, {spec: {completions: 3, completionMode: Indexed}}, {metadata: {labels: {own: label}}}]
  rare: [{spec: {backoffLimit: -1}}, {spec: {selector: {matchLabels: {app: web}}}}]
- base: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "*/5 * * * mon-fri", jobTemplate: {spec: {template: {spec: {restartPolicy: OnFailure}}}}}}
  template: [spec, jobTemplate, spec, template]
  common: [{spec: {schedule: "@daily"}}, {spec: {concurrencyPolicy: Forbid}}]
  rare: [{spec: {schedule: "* * * *"}}, {spec: {schedule: "61 * * * *"}}]
- &service
  base: {apiVersion: v1, kind: Service, spec: {selector: {app: web}, ports: [{port: 80}]}}
  common:
  - {spec: {type: NodePort}}
  - {spec: {type: LoadBalancer, externalTrafficPolicy: Local}}
  - {spec: {sessionAffinity: ClientIP}}
  - {spec: {ports: [{name: a, port: 80, targetPort: http}, {name: b, port: 53, protocol: UDP}]}}
  rare:
  - {spec: {clusterIP: None}}
  - {spec: {type: ExternalName, externalName: example.com, externalTrafficPolicy: null}}
  - {spec: {ports: null}}
  - {spec: {ports: [{port: 80}, {port: 81}]}}
  - {spec: {type: Internal}}
  - {metadata: {name: 1st}}
- *service
- &claim
  base: {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 3Gi}}}}
  common:
  - {spec: {storageClassName: fast}}
  - {spec: {storageClassName: ""}}
  - {spec: {resources: {requests: {storage: 9Gi}}}}
  - {spec: {resources: {requests: {storage: 500M}}}}
  rare: [{spec: {accessModes: []}}, {spec: {resources: null}}]
- *claim
- base: {apiVersion: v1, kind: ConfigMap, data: {key: value}}
  rare: [{data: {port: 80}}, {data: {"a/b": c}}]
- base:
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    spec: {rules: [{host: a.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}
  common: [{spec: {ingressClassName: other}}]
  rare: [{spec: {rules: [{host: 10.0.0.1}]}}, {spec: {rules: [{http: {paths: [{path: /, backend: {service: {name: web, port: {name: a}}}}]}}]}}]
- base: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
  common: [{rules: [{apiGroups: [""], resources: [secrets], verbs: [list]}]}]
  rare: [{rules: [{resources: [pods], verbs: [get]}]}]
- base: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: own}, subjects: [{kind: User, name: bob}]}
  common: [{roleRef: {kind: ClusterRole, name: cluster-admin}}, {roleRef: {kind: Role, name: missing}}]
