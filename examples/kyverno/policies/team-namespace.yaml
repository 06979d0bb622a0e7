# What each Namespace with a team label gets.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: team-namespace
spec:
  rules:
    - name: deny-ingress
      match: &team
        any:
          - resources:
              kinds: [Namespace]
              selector:
                matchLabels: {team: "?*"}
      generate:
        apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        namespace: "{{ request.object.metadata.name }}"
        name: deny-ingress
        synchronize: true
        data:
          spec:
            podSelector: {}
            policyTypes: [Ingress]
    - name: quota
      match: *team
      generate:
        apiVersion: v1
        kind: ResourceQuota
        namespace: "{{ request.object.metadata.name }}"
        name: team
        synchronize: true
        data:
          spec:
            hard: {requests.cpu: "4", requests.memory: 8Gi}
    - name: default-requests
      match: *team
      generate:
        apiVersion: v1
        kind: LimitRange
        namespace: "{{ request.object.metadata.name }}"
        name: defaults
        data:
          spec:
            limits:
              - type: Container
                defaultRequest: {cpu: 100m, memory: 128Mi}
    - name: editors
      match: *team
      generate:
        apiVersion: rbac.authorization.k8s.io/v1
        kind: RoleBinding
        namespace: "{{ request.object.metadata.name }}"
        name: editors
        synchronize: true
        data:
          roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
          subjects:
            - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "team-{{ request.object.metadata.labels.team }}"}
