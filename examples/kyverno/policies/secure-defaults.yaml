# The mutation fills in what a Pod leaves out. The validation then refuses only what a Pod asks for outright.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: secure-defaults
spec:
  rules:
    - name: fill-in
      match:
        any:
          - resources: {kinds: [Pod]}
      mutate:
        foreach:
          - list: request.object.spec.containers
            patchStrategicMerge:
              spec:
                securityContext:
                  +(runAsNonRoot): true
                  +(seccompProfile): {type: RuntimeDefault}
                containers:
                  - name: "{{ element.name }}"
                    securityContext:
                      +(allowPrivilegeEscalation): false
                      +(capabilities): {drop: [ALL]}
    - name: restricted
      match:
        any:
          - resources: {kinds: [Pod]}
      validate:
        failureAction: Enforce
        podSecurity: {level: restricted, version: latest}
