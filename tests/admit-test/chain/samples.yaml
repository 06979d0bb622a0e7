# Objects that the server admits, which between them set most fields. The test spoils them one field at a time.
- apiVersion: v1
  kind: Pod
  metadata:
    labels: {app: web}
    annotations:
      controller.kubernetes.io/pod-deletion-cost: "5"
      seccomp.security.alpha.kubernetes.io/pod: runtime/default
    finalizers: [example.com/a]
    ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: a, uid: "1", controller: true}]
  spec:
    activeDeadlineSeconds: 60
    terminationGracePeriodSeconds: 30
    restartPolicy: OnFailure
    hostname: a
    subdomain: a
    setHostnameAsFQDN: true
    schedulerName: a
    nodeSelector: {a: b}
    dnsPolicy: None
    dnsConfig: {nameservers: [10.0.0.1, 10.0.0.2, 10.0.0.3], searches: [a.example], options: [{name: ndots, value: "2"}]}
    hostAliases: [{ip: 10.0.0.1, hostnames: [a]}]
    imagePullSecrets: [{name: a}]
    readinessGates: [{conditionType: example.com/a}]
    schedulingGates: [{name: example.com/a}]
    resourceClaims: [{name: a, resourceClaimName: a}, {name: b, resourceClaimTemplateName: b}]
    tolerations: [{key: a, operator: Equal, value: b, effect: NoExecute, tolerationSeconds: 5}, {operator: Exists}]
    containers: [{name: a, image: a, resources: {claims: [{name: a, request: a}]}}]
- apiVersion: v1
  kind: Pod
  spec:
    volumes: [{name: v, emptyDir: {sizeLimit: 1Gi, medium: Memory}}, {name: d, persistentVolumeClaim: {claimName: d}}]
    initContainers:
    - {name: init, image: a}
    - {name: side, image: a, restartPolicy: Always, lifecycle: {preStop: {sleep: {seconds: 5}}}, startupProbe: {grpc: {port: 80, service: a}}}
    containers:
    - name: a
      image: a
      imagePullPolicy: Never
      command: [a]
      workingDir: /a
      terminationMessagePolicy: File
      ports: [{name: http, containerPort: 80, hostPort: 80, hostIP: 10.0.0.1, protocol: TCP}]
      envFrom: [{prefix: A, configMapRef: {name: a}}, {secretRef: {name: a}}]
      env:
      - {name: A, value: a}
      - {name: B, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: "metadata.labels['a']"}}}
      - {name: C, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['a']"}}}
      - {name: D, valueFrom: {resourceFieldRef: {containerName: a, resource: limits.cpu, divisor: 1m}}}
      - {name: E, valueFrom: {resourceFieldRef: {resource: requests.memory, divisor: 1Mi}}}
      - {name: F, valueFrom: {secretKeyRef: {name: a, key: a}}}
      - {name: G, valueFrom: {configMapKeyRef: {name: a, key: a}}}
      resources:
        limits: {cpu: "1", memory: 1Gi, hugepages-2Mi: 4Mi, example.com/gpu: "1"}
        requests: {cpu: 500m, ephemeral-storage: 1Gi}
      resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]
      volumeMounts:
      - {name: v, mountPath: /a, subPath: a, readOnly: true, recursiveReadOnly: Enabled, mountPropagation: None}
      - {name: v, mountPath: /b, subPathExpr: a}
      volumeDevices: [{name: d, devicePath: /dev/a}]
      livenessProbe:
        httpGet: {path: /, port: http, scheme: HTTPS, host: a, httpHeaders: [{name: A, value: a}]}
        initialDelaySeconds: 1
        periodSeconds: 1
        timeoutSeconds: 1
        successThreshold: 1
        failureThreshold: 1
        terminationGracePeriodSeconds: 5
      readinessProbe: {tcpSocket: {port: 80}}
      startupProbe: {exec: {command: [a]}}
      lifecycle: {postStart: {httpGet: {port: 80}}, preStop: {sleep: {seconds: 5}}}
- apiVersion: v1
  kind: Pod
  spec:
    os: {name: linux}
    hostUsers: false
    hostNetwork: false
    hostIPC: false
    shareProcessNamespace: true
    resources: {limits: {cpu: "2", memory: 1Gi}, requests: {cpu: "1"}}
    securityContext:
      runAsUser: 1
      runAsGroup: 1
      fsGroup: 1
      fsGroupChangePolicy: Always
      supplementalGroups: [1]
      supplementalGroupsPolicy: Strict
      seLinuxChangePolicy: Recursive
      seLinuxOptions: {level: s0}
      sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}, {name: kernel.shm_rmid_forced, value: "1"}]
      seccompProfile: {type: Localhost, localhostProfile: a}
      appArmorProfile: {type: Localhost, localhostProfile: a}
    containers:
    - name: a
      image: a
      securityContext:
        privileged: false
        allowPrivilegeEscalation: false
        procMount: Unmasked
        capabilities: {add: [NET_ADMIN], drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
- apiVersion: v1
  kind: Pod
  spec:
    os: {name: windows}
    hostNetwork: true
    securityContext: {windowsOptions: {gmsaCredentialSpecName: a, gmsaCredentialSpec: a, runAsUserName: 'a\b', hostProcess: true}}
    containers: [{name: a, image: a, ports: [{containerPort: 80}], securityContext: {windowsOptions: {hostProcess: true}}}]
- apiVersion: v1
  kind: Pod
  spec:
    containers: [{name: a, image: a}]
    topologySpreadConstraints:
    - {maxSkew: 1, minDomains: 2, topologyKey: a, whenUnsatisfiable: DoNotSchedule, nodeAffinityPolicy: Honor, nodeTaintsPolicy: Honor, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [c]}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions: [{key: a, operator: In, values: [a]}, {key: b, operator: Gt, values: ["1"]}]
            matchFields: [{key: metadata.name, operator: In, values: [a]}]
        preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 1, preference: {matchExpressions: [{key: a, operator: NotIn, values: [a]}]}}
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: a
          namespaces: [a]
          namespaceSelector: {matchLabels: {a: b}}
          labelSelector: {matchExpressions: [{key: a, operator: In, values: [a]}]}
          matchLabelKeys: [b]
          mismatchLabelKeys: [c]
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: a, labelSelector: {}}}]
- apiVersion: v1
  kind: Pod
  spec:
    containers: [{name: a, image: a}]
    volumes:
    - {name: host, hostPath: {path: /a, type: Directory}}
    - {name: secret, secret: {secretName: a, defaultMode: 256, items: [{key: a, path: a, mode: 256}]}}
    - {name: map, configMap: {name: a, defaultMode: 256, items: [{key: a, path: a, mode: 256}]}}
    - {name: nfs, nfs: {server: a, path: /a}}
    - {name: csi, csi: {driver: a.example.com, nodePublishSecretRef: {name: a}, volumeAttributes: {a: b}}}
    - name: down
      downwardAPI:
        items:
        - {path: a, mode: 256, fieldRef: {fieldPath: metadata.labels}}
        - {path: b, resourceFieldRef: {containerName: a, resource: limits.cpu, divisor: "1"}}
    - name: projected
      projected:
        defaultMode: 256
        sources:
        - secret: {name: a, items: [{key: a, path: a, mode: 256}]}
        - configMap: {name: a, items: [{key: a, path: b}]}
        - downwardAPI: {items: [{path: c, fieldRef: {fieldPath: metadata.name}}]}
        - serviceAccountToken: {path: d, audience: a, expirationSeconds: 600}
    - name: ephemeral
      ephemeral:
        volumeClaimTemplate:
          metadata: {labels: {a: b}}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
- apiVersion: v1
  kind: Pod
  spec:
    containers: [{name: a, image: a}]
    volumes:
    - {name: a, awsElasticBlockStore: {volumeID: a, partition: 1}}
    - {name: b, gcePersistentDisk: {pdName: a, partition: 1}}
    - {name: c, azureFile: {secretName: a, shareName: a}}
    - {name: d, azureDisk: {diskName: a, diskURI: /subscriptions/a, kind: Managed, cachingMode: None}}
    - {name: e, iscsi: {targetPortal: a, iqn: "iqn.2001-04.com.example:a", lun: 1, chapAuthSession: true, secretRef: {name: a}}}
    - {name: f, fc: {targetWWNs: [a], lun: 1}}
    - {name: g, cephfs: {monitors: [a]}}
    - {name: h, rbd: {monitors: [a], image: a}}
    - {name: i, gitRepo: {repository: a, directory: a}}
    - {name: j, flexVolume: {driver: a, options: {a: b}}}
    - {name: k, cinder: {volumeID: a, secretRef: {name: a}}}
- apiVersion: apps/v1
  kind: Deployment
  spec:
    replicas: 1
    minReadySeconds: 1
    progressDeadlineSeconds: 60
    revisionHistoryLimit: 1
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
    selector: &selector {matchLabels: {app: web}}
    template: &template {metadata: {labels: {app: web}, annotations: {a: b}}, spec: {containers: [{name: a, image: a}]}}
- apiVersion: apps/v1
  kind: StatefulSet
  spec:
    serviceName: a
    podManagementPolicy: Parallel
    revisionHistoryLimit: 1
    ordinals: {start: 1}
    updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
    persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
    volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
    selector: *selector
    template: *template
- apiVersion: apps/v1
  kind: DaemonSet
  spec: {updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}, selector: *selector, template: *template}
- {apiVersion: apps/v1, kind: ReplicaSet, spec: {replicas: 1, selector: *selector, template: *template}}
- {apiVersion: v1, kind: ReplicationController, spec: {replicas: 1, selector: {app: web}, template: *template}}
- {apiVersion: v1, kind: PodTemplate, template: *template}
- apiVersion: batch/v1
  kind: Job
  spec:
    completionMode: Indexed
    completions: 4
    parallelism: 2
    backoffLimit: 1
    backoffLimitPerIndex: 1
    maxFailedIndexes: 2
    activeDeadlineSeconds: 60
    ttlSecondsAfterFinished: 60
    managedBy: example.com/a
    podReplacementPolicy: Failed
    podFailurePolicy:
      rules:
      - {action: FailIndex, onExitCodes: {containerName: a, operator: In, values: [1, 2]}}
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
    template: &once {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
# With a parallelism and no completions, a success policy makes the server drop the connection.
- apiVersion: batch/v1
  kind: Job
  spec:
    completionMode: Indexed
    completions: 4
    successPolicy: {rules: [{succeededIndexes: "0,2-3", succeededCount: 1}, {succeededCount: 2}]}
    template: *once
- apiVersion: batch/v1
  kind: Job
  spec:
    manualSelector: true
    selector: *selector
    template: {metadata: {labels: {app: web}}, spec: {restartPolicy: OnFailure, containers: [{name: a, image: a}]}}
- apiVersion: batch/v1
  kind: CronJob
  spec:
    schedule: "*/5 1-3 * jan mon"
    timeZone: Europe/Paris
    concurrencyPolicy: Forbid
    startingDeadlineSeconds: 1
    successfulJobsHistoryLimit: 1
    jobTemplate: {metadata: {labels: {a: b}}, spec: {manualSelector: false, template: *once}}
- apiVersion: autoscaling/v1
  kind: HorizontalPodAutoscaler
  spec: {minReplicas: 1, maxReplicas: 2, targetCPUUtilizationPercentage: 50, scaleTargetRef: &target {apiVersion: apps/v1, kind: Deployment, name: a}}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  spec:
    maxReplicas: 2
    scaleTargetRef: *target
    behavior:
      scaleUp: {stabilizationWindowSeconds: 60, selectPolicy: Max, policies: [{type: Pods, value: 1, periodSeconds: 15}]}
      scaleDown: {policies: [{type: Percent, value: 10, periodSeconds: 15}]}
    metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
    - {type: ContainerResource, containerResource: {name: memory, container: a, target: {type: AverageValue, averageValue: 1Gi}}}
    - {type: Pods, pods: {metric: {name: a, selector: {matchLabels: {a: b}}}, target: {type: AverageValue, averageValue: "1"}}}
    - {type: Object, object: {describedObject: {apiVersion: v1, kind: Service, name: a}, metric: {name: a}, target: {type: Value, value: "1"}}}
    - {type: External, external: {metric: {name: a}, target: {type: Value, value: "1"}}}
- {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 50%, selector: *selector, unhealthyPodEvictionPolicy: AlwaysAllow}}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 1, preemptionPolicy: Never, description: a}
- apiVersion: node.k8s.io/v1
  kind: RuntimeClass
  handler: a
  overhead: {podFixed: {cpu: 100m}}
  scheduling: {nodeSelector: {a: b}, tolerations: [{key: a, operator: Equal, value: b, effect: NoSchedule}]}
- apiVersion: v1
  kind: Service
  metadata: {annotations: {service.kubernetes.io/topology-mode: Auto}}
  spec:
    type: LoadBalancer
    selector: {app: web}
    ports: [{name: a, port: 80, targetPort: http, nodePort: 30080, protocol: TCP, appProtocol: example.com/a}, {name: b, port: 81, nodePort: 30081}]
    externalTrafficPolicy: Local
    internalTrafficPolicy: Local
    healthCheckNodePort: 30082
    externalIPs: [192.0.2.1]
    loadBalancerClass: example.com/a
    loadBalancerSourceRanges: [10.0.0.0/8]
    sessionAffinity: ClientIP
    sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}
    ipFamilies: [IPv4]
    ipFamilyPolicy: SingleStack
    trafficDistribution: PreferClose
- {apiVersion: v1, kind: Service, spec: {clusterIP: None, clusterIPs: [None], selector: {app: web}}}
- {apiVersion: v1, kind: Service, spec: {clusterIP: 10.96.0.50, ipFamilyPolicy: PreferDualStack, ports: [{port: 80}]}}
- {apiVersion: v1, kind: Service, spec: {clusterIP: None, ipFamilies: [IPv6, IPv4], ipFamilyPolicy: RequireDualStack}}
- {apiVersion: v1, kind: Service, spec: {clusterIP: None, ipFamilies: [IPv6], ipFamilyPolicy: SingleStack}}
- {apiVersion: v1, kind: Service, spec: {type: ExternalName, externalName: a.example.com, ports: [{port: 80}]}}
- apiVersion: v1
  kind: Endpoints
  subsets:
  - addresses: [{ip: 10.1.1.1, hostname: a, nodeName: a}]
    notReadyAddresses: [{ip: 10.1.1.2}]
    ports: [{name: a, port: 80, protocol: TCP, appProtocol: http}, {name: b, port: 81}]
- apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  addressType: IPv4
  endpoints: [{addresses: [10.1.1.1], hostname: a, nodeName: a, zone: a, hints: {forZones: [{name: a}]}}]
  ports: [{name: a, port: 80, protocol: TCP, appProtocol: http}]
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  spec:
    ingressClassName: a
    defaultBackend: {resource: {apiGroup: example.com, kind: A, name: a}}
    tls: [{hosts: [a.example.com], secretName: a}]
    rules:
    - host: "*.example.com"
      http:
        paths:
        - {path: /a, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}
        - {path: /b, pathType: ImplementationSpecific, backend: {service: {name: a, port: {name: http}}}}
- apiVersion: networking.k8s.io/v1
  kind: IngressClass
  spec: {controller: example.com/a, parameters: {apiGroup: example.com, kind: A, name: a, scope: Namespace, namespace: a}}
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  spec:
    podSelector: *selector
    policyTypes: [Ingress, Egress]
    ingress: [{ports: [{port: 80, endPort: 90, protocol: TCP}], from: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}]}]
    egress: [{ports: [{port: dns}], to: [{podSelector: {}, namespaceSelector: {matchExpressions: [{key: a, operator: In, values: [a]}]}}]}]
- {apiVersion: v1, kind: Namespace, metadata: {labels: {pod-security.kubernetes.io/enforce: baseline, pod-security.kubernetes.io/enforce-version: v1.30}}, spec: {finalizers: [example.com/a]}}
- {apiVersion: v1, kind: ServiceAccount, secrets: [{name: a}], imagePullSecrets: [{name: a}]}
- {apiVersion: v1, kind: ConfigMap, data: {a: b}, binaryData: {b: YQ==}, immutable: true}
- {apiVersion: v1, kind: Secret, type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}}
- {apiVersion: v1, kind: Secret, type: kubernetes.io/ssh-auth, data: {ssh-privatekey: YQ==}}
- apiVersion: v1
  kind: ResourceQuota
  spec:
    hard: {pods: "1", requests.cpu: "1"}
    scopes: [Terminating, NotBestEffort]
    scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [a]}, {scopeName: NotBestEffort, operator: Exists}]}
- {apiVersion: v1, kind: ResourceQuota, spec: {hard: {count/jobs.batch: "1", services: "1", requests.example.com/gpu: "1"}}}
- apiVersion: v1
  kind: LimitRange
  spec:
    limits:
    - {type: Container, min: {cpu: 100m}, max: {cpu: "2"}, default: {cpu: "1", example.com/gpu: "1"}, defaultRequest: {cpu: 500m, example.com/gpu: "1"}, maxLimitRequestRatio: {cpu: "4"}}
    - {type: Pod, max: {memory: 1Gi}}
    - {type: PersistentVolumeClaim, min: {storage: 1Gi}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  spec:
    accessModes: [ReadWriteOnce]
    resources: {requests: {storage: 1Gi}}
    storageClassName: a
    volumeAttributesClassName: a
    volumeMode: Block
    volumeName: a
    selector: *selector
    dataSource: &source {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: a}
    dataSourceRef: *source
- apiVersion: v1
  kind: PersistentVolume
  spec:
    capacity: &capacity {storage: 1Gi}
    accessModes: [ReadWriteOnce]
    storageClassName: a
    volumeAttributesClassName: a
    persistentVolumeReclaimPolicy: Delete
    csi: {driver: a.example.com, volumeHandle: a, nodeStageSecretRef: {name: a, namespace: a}, controllerExpandSecretRef: {name: a, namespace: a}}
- apiVersion: v1
  kind: PersistentVolume
  spec:
    capacity: *capacity
    accessModes: [ReadWriteOncePod]
    local: {path: /a}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In, values: [a]}]}]}}
- {apiVersion: v1, kind: PersistentVolume, spec: {capacity: *capacity, accessModes: [ReadOnlyMany], nfs: {server: a, path: /a}}}
- {apiVersion: v1, kind: PersistentVolume, spec: {capacity: *capacity, accessModes: [ReadOnlyMany], persistentVolumeReclaimPolicy: Recycle, hostPath: {path: /a}}}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  provisioner: example.com/a
  parameters: {a: b}
  reclaimPolicy: Retain
  volumeBindingMode: WaitForFirstConsumer
  allowedTopologies: [{matchLabelExpressions: [{key: a, values: [a]}]}]
- {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, driverName: a.example.com, parameters: {a: b}}
- apiVersion: storage.k8s.io/v1
  kind: CSIDriver
  spec: {fsGroupPolicy: File, volumeLifecycleModes: [Ephemeral], tokenRequests: [{audience: a, expirationSeconds: 600}]}
- {apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {holderIdentity: a, leaseDurationSeconds: 5, leaseTransitions: 1}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  aggregationRule: {clusterRoleSelectors: [*selector]}
  rules: [{apiGroups: [""], resources: [pods], resourceNames: [a], verbs: [get]}, {nonResourceURLs: [/a], verbs: [get]}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: a}
  subjects: [{kind: ServiceAccount, name: a, namespace: a}, {kind: User, name: a, apiGroup: rbac.authorization.k8s.io}]
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  webhooks:
  - name: a.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    matchPolicy: Exact
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 5
    clientConfig: {url: "https://127.0.0.1:1/a"}
    namespaceSelector: *selector
    objectSelector: *selector
    matchConditions: [{name: a, expression: "true"}]
    rules: &rules [{apiGroups: [none.example.com], apiVersions: [v1], resources: [none], operations: [CREATE], scope: Cluster}]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  spec:
    failurePolicy: Ignore
    paramKind: {apiVersion: v1, kind: ConfigMap}
    matchConstraints: {resourceRules: *rules, excludeResourceRules: [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["*"], resourceNames: [a]}], objectSelector: *selector}
    matchConditions: [{name: a, expression: "true"}]
    variables: [{name: a, expression: "1"}]
    validations: [{expression: "true", message: a, messageExpression: "'a'", reason: Forbidden}]
    auditAnnotations: [{key: a, valueExpression: "'a'"}, {key: b, valueExpression: "null"}, {key: c, valueExpression: "string(object.a)"}]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  spec:
    policyName: a
    validationActions: [Warn, Audit]
    paramRef: {name: a, namespace: a, parameterNotFoundAction: Deny}
    matchResources: {resourceRules: *rules, namespaceSelector: *selector}
- apiVersion: admissionregistration.k8s.io/v1beta1
  kind: MutatingAdmissionPolicy
  spec:
    failurePolicy: Fail
    reinvocationPolicy: Never
    matchConstraints: {resourceRules: *rules}
    mutations:
    - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'remove', path: '/a'}]"}}
    - {patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{}"}}
- apiVersion: admissionregistration.k8s.io/v1beta1
  kind: MutatingAdmissionPolicyBinding
  spec: {policyName: a, paramRef: {selector: *selector, parameterNotFoundAction: Allow}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: as.spoilt.example.com}
  spec:
    group: spoilt.example.com
    scope: Namespaced
    names: {kind: A, listKind: AList, plural: as, singular: a, shortNames: [aa], categories: [all]}
    preserveUnknownFields: false
    versions:
    - name: v1
      served: true
      storage: true
      deprecated: true
      deprecationWarning: a
      subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size, labelSelectorPath: .status.a}}
      additionalPrinterColumns: [{name: a, type: integer, format: int32, jsonPath: .spec.size}]
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object}
            spec:
              type: object
              x-kubernetes-validations: [{rule: "true", message: a}]
              properties:
                size: {type: integer, minimum: 0, default: 1}
                name: {type: string, pattern: "^a", enum: [a]}
                port: {x-kubernetes-int-or-string: true}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-map-type: atomic}
                tags: {type: object, additionalProperties: {type: string}}
                set: {type: array, uniqueItems: false, x-kubernetes-list-type: set, items: {type: string}}
                list:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, required: [name], properties: {name: {type: string}}}
- apiVersion: chain.example.com/v1
  kind: Widget
  spec:
    size: 3
    replicas: 2
    mode: fast
    max-load: 1
    timeout: 30s
    since: "2026-01-02T03:04:05Z"
    owner: ann
    port: http
    tags: [a]
    limits: {a: 1}
    extra: {a: b}
    retry: {times: 3}
    source: {git: a}
    parts: [{name: a, weight: 1}]
    embedded: {apiVersion: v1, kind: Any, metadata: {name: a, labels: {a: b}}}
    formats:
      uri: https://example.com/a
      email: ann@example.com
      hostname: a.example.com
      mac: "02:00:00:00:00:01"
      duration: 3 days
      date: "2026-01-02"
      byte: YQ==
      ipv4: 10.0.0.1
      cidr: 10.0.0.0/8
      uuid: 00000000-0000-4000-8000-000000000000
      short: a
