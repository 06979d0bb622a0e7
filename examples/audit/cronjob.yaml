# Runs the doctor each morning with the ClusterRole in role.yaml. The Job fails on a finding of severity high or above,
# and when the audit is undecided. Set the image to one of your own that holds the kubectl-policy-audit binary.
apiVersion: v1
kind: Namespace
metadata:
  name: policy-audit
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: policy-audit, namespace: policy-audit}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: policy-audit}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: policy-audit}
subjects:
- {kind: ServiceAccount, name: policy-audit, namespace: policy-audit}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: policy-audit, namespace: policy-audit}
spec:
  schedule: "0 6 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 600
      template:
        spec:
          serviceAccountName: policy-audit
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
          containers:
          - name: doctor
            image: registry.example.com/gatehouse:0.1.0
            command: [kubectl-policy-audit, doctor, --fail-on=high, --limit=0]
            securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
            resources:
              requests: {cpu: 100m, memory: 128Mi}
              limits: {memory: 1Gi}
