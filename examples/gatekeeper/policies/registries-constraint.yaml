apiVersion: constraints.gatekeeper.sh/v1beta1
kind: TrustedRegistries
metadata:
  name: company-images
spec:
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
    excludedNamespaces: [kube-*]
  parameters:
    prefixes: [registry.example.com/]
