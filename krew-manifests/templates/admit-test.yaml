apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: admit-test
spec:
  shortDescription: Test objects against admission before applying
  description: |
    Says whether objects, and the Pods of workloads, would be admitted, and
    which gate would refuse them. Also runs policy tests and explains errors.
    It sends only reads, reviews and dry-runs, and works with no cluster.
  caveats: |
    For tab completion, run: kubectl admit-test completion install
