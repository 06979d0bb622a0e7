# Each key names a rule on Pods. The tests put each in a ClusterPolicy of its own.
operators: {validate: {pattern: {spec: {containers: [{resources: {limits: {memory: ">=128Mi & <1Gi | 2Gi"}}}]}}}}
conditional: {validate: {message: Pull it, pattern: {spec: {containers: [{(image): "*:latest", imagePullPolicy: Always}]}}}}
conditional-unseen: {validate: {pattern: {spec: {containers: [{(workingDir): "?*"}], hostNetwork: true}}}}
conditional-siblings: {validate: {pattern: {spec: {(hostNetwork): true, =(volumes): [{X(hostPath): "null"}]}}}}
conditional-partly: {validate: {pattern: {spec: {containers: [{(imagePullPolicy): "?*", name: other}]}}}}
global: {validate: {pattern: {spec: {containers: [{<(image): "registry.example/*"}], imagePullSecrets: [{name: key}]}}}}
existence: {validate: {pattern: {spec: {^(containers): [{name: proxy}]}}}}
equality: {validate: {pattern: {spec: {=(securityContext): {=(runAsNonRoot): true}}}}}
star: {validate: {pattern: {metadata: {labels: {team: "*"}}}}}
wildcard-key: {validate: {pattern: {metadata: {labels: {"app.kubernetes.io/*": "w?b"}}}}}
ranges: {validate: {pattern: {spec: {containers: [{=(ports): [{containerPort: "1-79 | 1!-1023"}]}]}}}}
reference: {validate: {pattern: {spec: {containers: [{resources: {requests: {memory: "$(<=./../../limits/memory)"}, limits: {memory: 512Mi}}}]}}}}
variable: {validate: {pattern: {metadata: {labels: {team: "{{ request.namespace }}"}}}}}
any: {validate: {message: "One of them.", anyPattern: [{spec: {hostNetwork: true}}, {spec: {securityContext: {runAsNonRoot: true}}}]}}
any-skipped: {validate: {anyPattern: [{spec: {(hostPID): true}}, {spec: {(hostNetwork): true, dnsPolicy: None}}]}}
deny-messages:
  validate:
    message: "{{ request.object.kind }} refused"
    deny:
      conditions:
        any: [{key: "{{ images.containers.*.tag }}", operator: AnyIn, value: [latest], message: a tag floats}]
        all: [{key: "{{ request.namespace }}", operator: NotEquals, value: ops, message: "in {{ request.namespace }}"}]
images: {validate: {message: "is {{ images.containers.app || images.containers.job || 'none' }}", deny: {}}}
preconditions:
  preconditions: [{key: "{{ request.object.metadata.labels.team || '' }}", operator: Equals, value: "s*", message: another team}]
  validate: {deny: {}}
context:
  context:
    - {name: unused, variable: {jmesPath: request.object.spec.missing}}
    - {name: table, variable: {value: {shop: 1, ops: 2}, jmesPath: "{{ request.namespace }}", default: 0}}
    - {name: more, variable: {jmesPath: "add(table, `1`)"}}
  validate: {message: "{{ more }} \\{{ kept }}", deny: {}}
foreach:
  validate:
    foreach:
      - list: request.object.spec.containers
        preconditions: {all: [{key: "{{ element.name }}", operator: NotEquals, value: log}]}
        pattern: {image: "registry.example/*"}
foreach-nested:
  validate:
    foreach:
      - list: request.object.spec.containers
        foreach: [{list: element.ports, deny: {conditions: {all: [{key: "{{ element.containerPort }}", operator: LessThan, value: 1024, message: "{{ element0.name }} at {{ elementIndex1 }}"}]}}}]
foreach-error: {validate: {foreach: [{list: request.object.spec.containers, deny: {conditions: [{key: "{{ element.imagePullPolicy }}", operator: Equals, value: Never}]}}]}}
foreach-scope: {validate: {foreach: [{list: "request.object.spec.containers[].name", elementScope: true, deny: {}}]}}
cel:
  celPreconditions: [{name: several, expression: "object.spec.containers.size() > 1 || has(object.spec.volumes)"}]
  validate:
    message: No host network.
    cel: {expressions: [{expression: "!has(object.spec.hostNetwork)"}, {expression: "object.spec.securityContext.runAsNonRoot == true"}]}
cel-annotation: {validate: {cel: {expressions: [{expression: "true"}], auditAnnotations: [{key: a, valueExpression: object.metadata.name}]}}}
excluded: {exclude: {any: [{resources: {namespaces: ["o*"]}}]}, validate: {deny: {}}}
baseline: {validate: {podSecurity: {level: baseline, version: v1.29}}}
restricted: {validate: {podSecurity: {level: restricted}}}
lifted-capability:
  validate:
    podSecurity:
      level: restricted
      exclude: [{controlName: Capabilities, images: ["*/proxy:*"], restrictedField: "spec.containers[*].securityContext.capabilities.add", values: ["NET_*"]}]
lifted-elsewhere:
  validate: {podSecurity: {level: baseline, exclude: [{controlName: Capabilities, images: [other]}, {controlName: Seccomp, images: ["*"]}]}}
lifted-pod-level:
  validate:
    podSecurity:
      level: restricted
      exclude: [{controlName: Seccomp}, {controlName: Running as Non-root}, {controlName: Capabilities, images: ["*"]}, {controlName: Privilege Escalation, images: ["*"]}]
lifted-container-level:
  validate:
    podSecurity:
      level: restricted
      exclude: [{controlName: Seccomp, images: ["*"]}, {controlName: Running as Non-root, images: ["*"]}, {controlName: Capabilities, images: ["*"]}, {controlName: Privilege Escalation, images: ["*"]}]
lifted-values:
  validate:
    podSecurity:
      level: baseline
      exclude:
        - {controlName: Host Namespaces}
        - {controlName: Sysctls, restrictedField: "spec.securityContext.sysctls[*].name", values: [kernel.msgmax]}
        - {controlName: HostPath Volumes, restrictedField: "spec.volumes[*].hostPath", values: ["/var/run/*"]}
        - {controlName: Host Ports, images: ["*"], restrictedField: "spec.containers[*].ports[*].hostPort", values: ["80"]}
        - {controlName: Privileged Containers, images: ["*"]}
        - {controlName: Seccomp, images: ["*"], restrictedField: "spec.containers[*].securityContext.seccompProfile.type", values: [Unconfined]}
add: {mutate: {patchStrategicMerge: {metadata: {labels: {+(team): none}}, spec: {securityContext: {+(runAsNonRoot): true}}}}}
add-to-each: {mutate: {patchStrategicMerge: {spec: {containers: [{(name): "*", +(imagePullPolicy): Always}]}}}}
by-condition: {mutate: {patchStrategicMerge: {spec: {containers: [{(image): "*:latest", imagePullPolicy: Always}]}}}}
by-global: {mutate: {patchStrategicMerge: {metadata: {annotations: {evict: "yes"}}, spec: {volumes: [{<(emptyDir): {}}]}}}}
by-sibling: {mutate: {patchStrategicMerge: {spec: {(hostNetwork): true, dnsPolicy: ClusterFirstWithHostNet}}}}
merge-lists:
  mutate:
    patchStrategicMerge:
      metadata: {finalizers: [example.com/first]}
      spec:
        tolerations: [{key: only}]
        containers: [{name: proxy, env: [{name: A, value: b}]}, {name: app, env: [{name: LEVEL, value: "4"}], ports: [{containerPort: 53, protocol: UDP, name: dns}]}]
        volumes: [{name: cache, emptyDir: {}}]
merge-ports:
  mutate: {patchStrategicMerge: {spec: {containers: [{name: app, ports: [{containerPort: 9090}, {containerPort: 8080, name: http}]}, {name: proxy, ports: [{containerPort: 81}]}]}}}
keyless-and-new: {mutate: {patchStrategicMerge: {spec: {imagePullSecrets: [{other: true}]}}}}
port-with-protocol: {mutate: {patchStrategicMerge: {spec: {containers: [{name: proxy, ports: [{containerPort: 80, protocol: TCP, name: http}]}]}}}}
keyless: {mutate: {patchStrategicMerge: {spec: {containers: [{stdin: true}]}}}}
two-recipes: {mutate: {patchStrategicMerge: {spec: {containers: [{(name): "app", tty: true}], initContainers: [{(name): "*", tty: true}]}}}}
remove: {mutate: {patchStrategicMerge: {spec: {hostNetwork: null, volumes: [{name: socket, $patch: delete}]}}}}
replace: {mutate: {patchStrategicMerge: {spec: {securityContext: {$patch: replace, fsGroup: 1}}}}}
own-value: {mutate: {patchStrategicMerge: {metadata: {name: "{{ @ }}", annotations: {first: "{{ request.object.spec.containers[0].name }}"}}}}}
each-merge:
  mutate:
    foreach:
      - list: request.object.spec.containers
        patchStrategicMerge: {spec: {containers: [{name: "{{ element.name }}", resources: {requests: {+(cpu): "{{ elementIndex }}0m"}}}]}}
      - list: request.object.spec.containers
        patchStrategicMerge: {metadata: {annotations: {"cpu-{{ element.name }}": "{{ element.resources.requests.cpu }}"}}}
json-patch:
  mutate:
    patchesJson6902: |
      - {op: add, path: /metadata/annotations/example.com~1seen, value: "{{ request.namespace }}"}
      - {op: add, path: /spec/imagePullSecrets/-, value: {name: key}}
      - {op: remove, path: /spec/hostNetwork}
      - {op: add, path: /spec/containers/-1/stdin, value: true}
      - {op: copy, from: /metadata/name, path: /spec/hostname}
json-patch-error: {mutate: {patchesJson6902: '[{"op": "replace", "path": "/spec/tolerations/0/operator", "value": "Equal"}]'}}
