apiVersion: v1
kind: Pod
metadata:
  name: untrusted
  namespace: shop
spec:
  initContainers:
    - name: setup
      image: busybox:1.37
  containers:
    - name: web
      image: registry.example.com/web:3.1
