# yaml-language-server: $schema=../../docs/admit-test.schema.json
apiVersion: gatehouse/v1
kind: Suite
state: [cluster]
cases:
- name: a Pod with a team gets in
  object:
    apiVersion: v1
    kind: Pod
    metadata: {name: web, namespace: shop, labels: {team: checkout}}
    spec: {containers: [{name: web, image: registry.example.com/web:1.4}]}
  expect:
    verdict: admitted
    mutatedTo: {spec: {serviceAccountName: default}}
- name: a Pod without one does not
  object:
    apiVersion: v1
    kind: Pod
    metadata: {name: web, namespace: shop}
    spec: {containers: [{name: web, image: registry.example.com/web:1.4}]}
  expect:
    deniedBy: {policy: require-team, message: needs a team label}
- name: the host network is closed to a Deployment's Pods
  file: app.yaml
  expect:
    pods:
      deniedBy: {source: PodSecurity}
- name: a stranger may not deploy
  file: app.yaml
  user: {name: visitor}
  expect:
    deniedBy: {source: Authorization}
