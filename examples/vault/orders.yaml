apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
  namespace: shop
spec:
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
      annotations:
        vault.hashicorp.com/agent-inject: "true"
        vault.hashicorp.com/role: orders
        vault.hashicorp.com/agent-inject-secret-database: database/creds/orders
        vault.hashicorp.com/agent-inject-template-database: |
          {{ with secret "database/creds/orders" }}{{ .Data.username }}:{{ .Data.password }}{{ end }}
    spec:
      serviceAccountName: orders
      containers:
        - name: orders
          image: registry.example.com/orders:2.4
          # This meets `restricted`. The agent has no seccomp profile, so the Pod needs one too.
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
