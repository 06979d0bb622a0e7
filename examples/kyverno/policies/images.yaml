apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: images
spec:
  emitWarning: true
  rules:
    - name: our-registry
      match:
        any:
          - resources: {kinds: [Pod]}
      validate:
        failureAction: Enforce
        message: Images must come from registry.example.
        pattern:
          spec:
            containers:
              - image: registry.example/*
    - name: fixed-tag
      match:
        any:
          - resources: {kinds: [Pod]}
      validate:
        failureAction: Audit
        foreach:
          - list: values(images.containers)
            deny:
              conditions:
                any:
                  - key: "{{ element.tag || '' }}"
                    operator: Equals
                    value: latest
                    message: "{{ element.reference }} can change under you"
