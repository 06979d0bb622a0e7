# Slips in single fields, and some that only look like one. Each case is laid over its base at a JSON pointer.
- base: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a}], volumes: [{name: v}]}}
  at: /spec/containers/0
  cases:
  - {env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: "a b"}}}]}
  - {env: [{name: A, valueFrom: {resourceFieldRef: {resource: cpu}}}]}
  - {env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]}
  - {env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a']"}}}]}
  - {env: [{name: A, valueFrom: {}}]}
  - {env: [{name: A},{name: A}]}
  - {envFrom: [{prefix: a}]}
  - {ports: [{containerPort: 80, protocol: tcp}]}
  - {ports: [{containerPort: 80},{containerPort: 80}]}
  - {ports: [{name: a}]}
  - {livenessProbe: {httpGet: {path: /}}}
  - {livenessProbe: {httpGet: {port: "8080"}}}
  - {readinessProbe: {tcpSocket: {port: 80}, terminationGracePeriodSeconds: 5}}
  - {lifecycle: {preStop: {sleep: {seconds: 60}}}}
  - {lifecycle: {preStop: {sleep: {seconds: 6}}}}
  - {lifecycle: {preStop: {}}}
  - {volumeMounts: [{name: v, mountPath: rel}]}
  - {volumeMounts: [{name: v, mountPath: /a, subPath: a, subPathExpr: b}]}
  - {resources: {limits: {hugepages-2Mi: 2Mi}}}
  - {resources: {limits: {memory: 100m}}}
  - {resources: {claims: [{name: x}]}}
  - {resources: {limits: {cpu: ""}}}
  - {securityContext: {appArmorProfile: {type: Localhost, localhostProfile: ""}}}
  - {securityContext: {seccompProfile: {type: Localhost, localhostProfile: /a}}}
  - {resizePolicy: [{resourceName: gpu, restartPolicy: NotRequired}]}
- base: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a}]}}
  at: ""
  cases:
  - {spec: {securityContext: {sysctls: [{name: "A b", value: "1"}]}}}
  - {spec: {securityContext: {sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}]}, hostNetwork: true}}
  - {spec: {dnsConfig: {nameservers: [a]}}}
  - {spec: {dnsConfig: {options: [{value: "1"}]}}}
  - {spec: {readinessGates: [{conditionType: "a b"}]}}
  - {spec: {schedulingGates: [{name: a}], nodeName: n1}}
  - {spec: {terminationGracePeriodSeconds: -5}}
  - {spec: {imagePullSecrets: [{name: ""}]}}
  - {spec: {imagePullSecrets: [{}]}}
  - {spec: {volumes: [{name: v, nfs: {server: a, path: a}}]}}
  - {spec: {volumes: [{name: v, emptyDir: {medium: Disk}}]}}
  - {spec: {volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: t, expirationSeconds: 60}}]}}]}}
  - {spec: {volumes: [{name: v, configMap: {name: a, items: [{key: a, path: a, mode: 644}]}}]}}
  - {spec: {volumes: [{name: v, configMap: {name: a, defaultMode: 644}}]}}
  - {spec: {volumes: [{name: v, ephemeral: {}}]}}
  - {spec: {volumes: [{name: v, image: {reference: a}}]}}
  - {spec: {volumes: [{name: v, downwardAPI: {items: [{path: a}]}}]}}
  - {spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: []}}}}}
  - {spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {}}]}}}}
  - {spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule},{maxSkew: 2, topologyKey: a, whenUnsatisfiable: DoNotSchedule}]}}
  - {spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: ScheduleAnyway, minDomains: 2}]}}
  - {spec: {tolerations: [{key: a, effect: NoSchedul}]}}
  - {spec: {hostAliases: [{ip: 1.2.3.4, hostnames: [A_b]}]}}
  - {metadata: {finalizers: [plain]}}
  - {metadata: {finalizers: ["a b"]}}
  - {metadata: {ownerReferences: [{apiVersion: v1, kind: A, name: a}]}}
  - {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/zz: runtime/default}}}
  - {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/a: bogus}}}
- base: {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}
  at: /spec
  cases:
  - {ports: [{port: 80, targetPort: "8080"}]}
  - {ports: [{name: a}]}
  - {loadBalancerSourceRanges: [10.0.0.0/8]}
  - {type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.1]}
  - {type: ExternalName, externalName: "http://a"}
  - {loadBalancerClass: a}
  - {allocateLoadBalancerNodePorts: true}
  - {externalIPs: [127.0.0.1]}
  - {trafficDistribution: Near}
- base: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "* * * * *", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}
  at: /spec
  cases:
  - {timeZone: Europe/Paris}
  - {schedule: "*/0 * * * *"}
  - {schedule: "5-1 * * * *"}
  - {schedule: "0 0 * * 7"}
  - {schedule: "0 0 L * *"}
- base: {}
  at: ""
  cases:
  - {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 2, scaleTargetRef: {kind: Deployment, name: a}}}
  - {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, metrics: [{type: Resource}]}}
  - {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization}}}]}}
  - {apiVersion: v1, kind: PersistentVolume, spec: {hostPath: {path: /a}}}
  - {apiVersion: v1, kind: PersistentVolume, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /a}}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOncePod, ReadWriteOnce], resources: {requests: {storage: 1}}}}
  - {apiVersion: v1, kind: ResourceQuota, spec: {hard: {cpu: 1}, scopes: [BestEffort]}}
  - {apiVersion: v1, kind: ResourceQuota, spec: {hard: {pods: 0.5}}}
  - {apiVersion: v1, kind: LimitRange, spec: {limits: [{type: container, max: {cpu: 1}}]}}
  - {apiVersion: v1, kind: ConfigMap, data: {a: b}, binaryData: {a: YQ==}}
  - {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {annotations: {kubernetes.io/ingress.class: a}}, spec: {ingressClassName: b, defaultBackend: {service: {name: a, port: {number: 1}}}}}
  - {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {tls: [{hosts: [A_b]}], defaultBackend: {service: {name: a, port: {number: 1}}}}}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {egress: [{ports: [{port: 90, endPort: 80}]}]}}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [11.0.0.0/16]}}]}]}}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: {finalizers: [plain]}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}
- base: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a}]}}
  at: /spec
  cases:
  - {dnsConfig: {searches: [".", a.b., _a.b]}}
  - {containers: [{name: a, image: a, restartPolicy: Always}]}
  - {initContainers: [{name: b, image: a, restartPolicy: Never}]}
  - {restartPolicy: Never, containers: [{name: a, image: a, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]}
  - {containers: [{name: a, image: a, envFrom: [{prefix: "a=", secretRef: {name: a}}]}]}
  - {containers: [{name: a, image: a, env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['A.b/C']"}}}]}]}
  - {containers: [{name: a, image: a, env: [{name: A, valueFrom: {fieldRef: {fieldPath: "metadata.labels['a b']"}}}]}]}
  - {containers: [{name: a, image: a, livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: X_A, value: a}]}}}]}
  - {hostIPC: true, securityContext: {sysctls: [{name: kernel.shmmax, value: "1"}]}}
  - {volumes: [{name: v, secret: {secretName: a, items: [{key: a, path: ..a}]}}]}
  - {volumes: [{name: v, configMap: {name: A_b}}]}
  - {volumes: [{name: v, projected: {sources: [{secret: {name: a}, configMap: {name: a}}, {}]}}]}
  - {volumes: [{name: v, projected: {sources: [{}]}}]}
  - {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, labelSelector: {}, matchLabelKeys: [a], mismatchLabelKeys: [a]}]}}}
- base: {apiVersion: batch/v1, kind: Job, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
  at: /spec
  cases:
  - {podReplacementPolicy: TerminatingOrFailed}
  - {podReplacementPolicy: TerminatingOrFailed, podFailurePolicy: {rules: []}}
  - {completionMode: Indexed, completions: 200000, backoffLimitPerIndex: 1}
  - {completionMode: Indexed, completions: 4, successPolicy: {rules: [{succeededIndexes: "2,1"}]}}
  - {completionMode: Indexed, completions: 4, successPolicy: {rules: [{succeededIndexes: "1-1"}]}}
- base: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}
  at: /spec
  cases: [{timeZone: UTC}, {timeZone: Etc/GMT+5}, {timeZone: US/Eastern}, {timeZone: europe/paris}, {timeZone: Local}, {timeZone: PST}]
- base: {apiVersion: v1, kind: ResourceQuota, spec: {}}
  at: /spec
  cases:
  - {hard: {requests.ephemeral-storage: 1Gi}, scopes: [Terminating]}
  - {hard: {count/pods: 1, requests.example.com/gpu: 1}, scopes: [Terminating]}
  - {hard: {requests.storage: 1Gi}, scopeSelector: {matchExpressions: [{scopeName: VolumeAttributesClass, operator: In, values: [a]}]}}
  - {hard: {requests.storage: 1Gi}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [a]}]}}
  - {hard: {pods: 1000}, scopes: [Terminating, NotTerminating]}
  - {hard: {pods: 1000}, scopeSelector: {matchExpressions: [{scopeName: BestEffort, operator: DoesNotExist}]}}
  - {hard: {a.storageclass.storage.k8s.io/requests.storage: 1Gi, hugepages-2Mi: 2Mi}}
- base:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    spec:
      matchConstraints: {resourceRules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE]}]}
      validations: [{expression: "true"}]
  at: /spec/matchConstraints/resourceRules/0
  cases:
  - {resources: ["*", a]}
  - {resources: [a, "*"]}
  - {resources: ["*", a/b]}
  - {resources: ["*", "*/b"]}
  - {resources: ["a/*", a/b]}
  - {resources: [a/b, "a/*"]}
  - {resources: ["*/b", a/b]}
  - {resources: [a, "*/*"]}
- base: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {rules: [{http: {paths: [{pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]}}
  at: /spec/rules/0/http/paths/0
  cases: [{path: /}, {path: /a/}, {path: /a//}, {path: /a/.}, {path: /a%2Fb}, {path: /a/.b}, {path: /a//b, pathType: ImplementationSpecific}]
- base: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}
  at: /spec
  cases:
  - {metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 1, averageValue: 1}}}]}
  - {metrics: [{type: Pods, resource: {name: cpu, target: {type: Utilization, averageUtilization: 1}}}]}
  - {metrics: [{type: External, external: {metric: {name: a}, target: {type: Value, value: 1, averageValue: 1}}}]}
- base: {}
  at: ""
  cases:
  - {apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}, storageClassName: "", dataSource: {kind: A, name: a}}}
  - {apiVersion: v1, kind: PersistentVolume, spec: {capacity: {storage: 1}, accessModes: [ReadWriteOnce], hostPath: {path: /a}, nfs: {server: a, path: /a}}}
  - {apiVersion: v1, kind: Endpoints, subsets: [{addresses: [{ip: 169.254.0.1}]}]}
  - {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv6, endpoints: [{addresses: [10.1.1.1]}]}
  - {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [{addresses: [127.0.0.1]}]}
  - {apiVersion: v1, kind: Service, spec: {type: NodePort, ports: [{name: a, port: 53, nodePort: 30053}, {name: b, port: 53, nodePort: 30053, protocol: UDP}]}}
  - {apiVersion: v1, kind: Service, spec: {type: NodePort, ports: [{name: a, port: 53, nodePort: 30054}, {name: b, port: 54, nodePort: 30054, protocol: UDP}]}}
  - {apiVersion: v1, kind: Service, spec: {type: NodePort, ports: [{port: 80, nodePort: 30053}]}}
  - {apiVersion: v1, kind: Service, spec: {type: NodePort, ports: [{port: 80, nodePort: 70000}]}}
