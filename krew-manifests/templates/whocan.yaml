apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: whocan
spec:
  shortDescription: Show who may do what, and why
  description: |
    Lists the users, groups and ServiceAccounts that may do something, with the
    binding and rule that allow it. Also shows a subject's rights, compares
    RBAC, and finds paths to cluster-admin. It only reads, from a cluster or
    from files.
  caveats: |
    For tab completion, run: kubectl whocan completion install
