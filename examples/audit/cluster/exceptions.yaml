apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: node-agent, namespace: monitoring}
spec:
  exceptions:
  - {policyName: no-host-paths, ruleNames: [volumes, autogen-volumes]}
  match:
    any:
    - resources: {kinds: [DaemonSet, Pod], namespaces: [monitoring], names: [node-agent*]}
---
# Left over from a migration: nothing in payments needs it now.
apiVersion: kyverno.io/v2
kind: PolicyException
metadata:
  name: migration
  namespace: payments
  labels: {cleanup.kyverno.io/ttl: "2025-06-30"}
spec:
  exceptions:
  - {policyName: pin-image-tags, ruleNames: [no-latest, autogen-no-latest]}
  match:
    any:
    - resources: {kinds: [Deployment, Pod], namespaces: [payments]}
