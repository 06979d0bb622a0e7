# An exception for a rule does not cover the rules that Kyverno derives from it, so it names both.
apiVersion: kyverno.io/v2
kind: PolicyException
metadata:
  name: node-agent
  namespace: kyverno
spec:
  exceptions:
    - policyName: secure-defaults
      ruleNames: [restricted, autogen-restricted]
  match:
    any:
      - resources:
          kinds: [Pod, DaemonSet]
          namespaces: [monitoring]
          names: ["node-agent*"]
