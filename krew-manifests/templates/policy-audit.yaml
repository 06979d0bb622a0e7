apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: policy-audit
spec:
  shortDescription: Audit policies and their enforcement
  description: |
    Summarises policy reports, scans workloads, says where a policy is ready to
    enforce, and checks that enforcement works. It changes nothing, and works
    from a cluster, files or a snapshot.
  caveats: |
    For tab completion, run: kubectl policy-audit completion install
