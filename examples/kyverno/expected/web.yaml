apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: default
spec:
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: web
      image: registry.example/web:1.4
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
