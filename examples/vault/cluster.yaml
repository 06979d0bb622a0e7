apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: orders
  namespace: shop
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: vault-agent-injector-cfg
webhooks:
  - name: vault.hashicorp.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig:
      service: {namespace: vault, name: injector, path: /mutate}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [vault]}
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
---
apiVersion: v1
kind: Service
metadata:
  name: injector
  namespace: vault
spec:
  selector: {app: injector}
  ports:
    - {port: 443, targetPort: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: injector
  namespace: vault
spec:
  selector:
    matchLabels: {app: injector}
  template:
    metadata:
      labels: {app: injector}
    spec:
      containers:
        - name: injector
          image: hashicorp/vault-k8s:1.7.6
          args: [agent-inject]
          env:
            - {name: AGENT_INJECT_VAULT_ADDR, value: "https://vault.example.com"}
            - {name: AGENT_INJECT_VAULT_AUTH_PATH, value: auth/production}
            - {name: AGENT_INJECT_CPU_REQUEST, value: 50m}
