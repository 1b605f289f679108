apiVersion: batch/v1
kind: Job
metadata: {name: warm, annotations: {helm.sh/hook: "post-upgrade", helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded"}}
spec:
  template:
    metadata: {labels: {app: warm}}
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "3500m"}}  # error unschedulable: Insufficient cpu
