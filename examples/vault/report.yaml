apiVersion: batch/v1
kind: Job
metadata:
  name: report
  namespace: shop
  annotations:
    vault.hashicorp.com/agent-pre-populate-only: "true"
spec:
  template:
    metadata:
      annotations:
        vault.hashicorp.com/agent-inject: "true"
        vault.hashicorp.com/role: report
        vault.hashicorp.com/agent-inject-secrets-smtp: kv/data/smtp
    spec:
      restartPolicy: Never
      containers:
        - name: report
          image: registry.example.com/report:1.0
