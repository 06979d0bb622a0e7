# A cluster with something for every check to look at, and nothing for any to find. `tests.rs` breaks it.
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Namespace, metadata: {name: kyverno}}
- {apiVersion: v1, kind: Namespace, metadata: {name: vault}}
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tenant: "true"}}}

- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: kyverno-hooks}
  webhooks:
  - name: validate.kyverno.svc-fail
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: kyverno, name: kyverno-svc}, caBundle: BUNDLE}
    namespaceSelector:
      matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, kyverno]}]
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods, namespaces, services]}]
- apiVersion: v1
  kind: Service
  metadata: {name: kyverno-svc, namespace: kyverno}
  spec: {selector: {app: kyverno}, ports: [{port: 443}]}
- apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: kyverno-ends, namespace: kyverno, labels: {kubernetes.io/service-name: kyverno-svc}}
  endpoints: [{addresses: [192.0.2.1], conditions: {ready: true}}]
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: kyverno-admission-controller, namespace: kyverno}
  spec:
    replicas: 2
    selector: {matchLabels: {app: kyverno}}
    template: {metadata: {labels: {app: kyverno}}, spec: {containers: [{name: main, image: kyverno}]}}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: kyverno-budget, namespace: kyverno}
  spec: {minAvailable: 1, selector: {matchLabels: {app: kyverno}}}

- apiVersion: kyverno.io/v1
  kind: ClusterPolicy
  metadata: {name: tenants}
  spec:
    rules:
    - name: owner
      match: {any: [{resources: {kinds: [Service]}}]}
      validate: {failureAction: Enforce, pattern: {metadata: {labels: {owner: "?*"}}}}
    - name: quota
      match: {any: [{resources: {kinds: [Namespace], selector: {matchLabels: {tenant: "true"}}}}]}
      generate:
        apiVersion: v1
        kind: ResourceQuota
        name: tenant-quota
        namespace: "{{request.object.metadata.name}}"
        synchronize: true
        data: {spec: {hard: {services: 10}}}
  status: {conditions: [{type: Ready, status: "True"}]}
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: tenant-quota, namespace: shop}, spec: {hard: {services: "10"}}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: kyverno-background-controller, namespace: kyverno}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: generator}
  rules: [{apiGroups: [""], resources: [resourcequotas], verbs: [get, create, update, delete]}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: generating}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: generator}
  subjects: [{kind: ServiceAccount, name: kyverno-background-controller, namespace: kyverno}]
- apiVersion: wgpolicyk8s.io/v1alpha2
  kind: PolicyReport
  metadata: {name: web-report, namespace: shop}
  scope: {apiVersion: v1, kind: Pod, namespace: shop, name: web}
  results: [{source: kyverno, policy: tenants, result: pass, timestamp: {seconds: 1799999000}}]

- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: replica-limit}
  spec:
    paramKind: {apiVersion: v1, kind: ConfigMap}
    matchConstraints:
      resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]
    validations: [{expression: object.spec.replicas <= int(params.data.most)}]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata: {name: replica-binding}
  spec:
    policyName: replica-limit
    validationActions: [Deny]
    paramRef: {name: limits, namespace: shop, parameterNotFoundAction: Deny}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: shop}, data: {most: "5"}}

- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: vault-hooks}
  webhooks:
  - name: vault.hashicorp.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig: {service: {namespace: vault, name: vault-svc}, caBundle: BUNDLE}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
- apiVersion: v1
  kind: Service
  metadata: {name: vault-svc, namespace: vault}
  spec: {selector: {app: injector}, ports: [{port: 443}]}
- apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: vault-ends, namespace: vault, labels: {kubernetes.io/service-name: vault-svc}}
  endpoints: [{addresses: [192.0.2.2]}]
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: injector, namespace: vault}
  spec:
    selector: {matchLabels: {app: injector}}
    template:
      metadata: {labels: {app: injector}}
      spec:
        serviceAccountName: injector-account
        containers: [{name: main, image: injector, args: [agent-inject], env: [{name: AGENT_INJECT_TLS_AUTO, value: vault-hooks}]}]
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: injector-account, namespace: vault}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: injector-role}
  rules: [{apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [patch]}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: injecting}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: injector-role}
  subjects: [{kind: ServiceAccount, name: injector-account, namespace: vault}]

- apiVersion: v1
  kind: Pod
  metadata: {name: web, namespace: shop, annotations: {vault.hashicorp.com/agent-inject: "true"}}
  spec:
    imagePullSecrets: [{name: registry}]
    containers: [{name: web, image: web}, {name: vault-agent, image: vault}]
- {apiVersion: v1, kind: Secret, metadata: {name: registry, namespace: shop}, type: kubernetes.io/dockerconfigjson}
