apiVersion: v1
kind: Pod
metadata:
  name: trusted
  namespace: shop
spec:
  containers:
    - name: web
      image: registry.example.com/web:3.1
