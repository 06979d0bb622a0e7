# The report on shop/web is out of date: its image has been pinned since.
apiVersion: wgpolicyk8s.io/v1alpha2
kind: PolicyReport
metadata: {name: web, namespace: shop}
scope: {apiVersion: apps/v1, kind: Deployment, namespace: shop, name: web}
results:
- {source: kyverno, policy: pin-image-tags, rule: autogen-no-latest, severity: medium, result: fail, message: "Name a version, not the latest tag."}
- {source: kyverno, policy: no-host-paths, rule: autogen-volumes, severity: high, result: pass}
---
apiVersion: wgpolicyk8s.io/v1alpha2
kind: PolicyReport
metadata: {name: ledger, namespace: payments}
scope: {apiVersion: apps/v1, kind: Deployment, namespace: payments, name: ledger}
results:
- {source: kyverno, policy: pin-image-tags, rule: autogen-no-latest, severity: medium, result: skip}
- {source: kyverno, policy: no-host-paths, rule: autogen-volumes, severity: high, result: pass}
---
apiVersion: wgpolicyk8s.io/v1alpha2
kind: PolicyReport
metadata: {name: crm, namespace: legacy}
scope: {apiVersion: apps/v1, kind: Deployment, namespace: legacy, name: crm}
results:
- {source: kyverno, policy: pin-image-tags, rule: autogen-no-latest, severity: medium, result: fail, message: "Name a version, not the latest tag."}
- {source: kyverno, policy: no-host-paths, rule: autogen-volumes, severity: high, result: pass}
---
apiVersion: wgpolicyk8s.io/v1alpha2
kind: PolicyReport
metadata: {name: node-agent, namespace: monitoring}
scope: {apiVersion: apps/v1, kind: DaemonSet, namespace: monitoring, name: node-agent}
results:
- {source: kyverno, policy: pin-image-tags, rule: autogen-no-latest, severity: medium, result: pass}
- {source: kyverno, policy: no-host-paths, rule: autogen-volumes, severity: high, result: skip}
---
apiVersion: wgpolicyk8s.io/v1alpha2
kind: PolicyReport
metadata: {name: network-agent, namespace: kube-system}
scope: {apiVersion: apps/v1, kind: DaemonSet, namespace: kube-system, name: network-agent}
results:
- {source: kyverno, policy: pin-image-tags, rule: autogen-no-latest, severity: medium, result: pass}
- {source: kyverno, policy: no-host-paths, rule: autogen-volumes, severity: high, result: fail, message: Do not mount the node's files.}
