apiVersion: v1
kind: Namespace
metadata:
  name: payments
  labels: {team: payments}
