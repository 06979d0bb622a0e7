apiVersion: gatehouse/v1
kind: Suite
name: every field
state: [state.yaml, webhook.yaml]
assumeWebhooks: [signatures.example.com]
vault: true
cases:
- name: warned and mutated
  namespace: lab
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      name: web
      annotations: {vault.hashicorp.com/agent-inject: "true", vault.hashicorp.com/role: web}
    spec: {containers: [{name: web, image: "web:1"}]}
  expect:
    verdict: admitted
    warnedBy: [{source: PodSecurity, message: restricted}]
    mutatedTo:
      spec: {hostNetwork: null, containers: [{name: vault-agent}]}
- name: its Pods are denied
  file: job.yaml
  expect:
    pods: {deniedBy: {source: PodSecurity, message: hostPID}}
- name: generates
  object: {apiVersion: v1, kind: Namespace, metadata: {name: new}}
  expect:
    warnedBy: []
    generates: [{kind: ConfigMap, metadata: {namespace: new}, data: {tier: free}}]
- name: a stranger may not delete
  operation: delete
  user: {name: visitor, groups: [guests]}
  object: &settings {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: lab}}
  expect: {verdict: denied}
- name: an administrator may
  operation: delete
  object: *settings
  expect: {}
