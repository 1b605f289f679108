apiVersion: batch/v1
kind: Job
metadata: {name: warns, annotations: {helm.sh/hook: post-install}}
spec:
  suspend: true  # warning stalled: makes no Pod for it
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: "shop:1"}]
