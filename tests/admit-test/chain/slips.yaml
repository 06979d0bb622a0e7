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
