apiVersion: v1
kind: ConfigMap
metadata: {name: schema}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: "pre-upgrade", helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded"}}
spec:
  template:
    metadata: {labels: {app: migrate}}
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: shop:1
          envFrom: [{configMapRef: {name: schema}}]  # error stalled: the hook cannot finish
