apiVersion: batch/v1
kind: Job
metadata: {name: probe, namespace: lab}
spec:
  template:
    spec:
      hostPID: true
      restartPolicy: Never
      containers: [{name: probe, image: "probe:1"}]
