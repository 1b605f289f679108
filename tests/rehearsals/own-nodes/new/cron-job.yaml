# The next run would find no Node.
apiVersion: batch/v1
kind: CronJob
metadata: {name: fails, namespace: cron-job}
spec:
  schedule: "0 3 1 1 *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          nodeSelector: {pool: cron-job}
          containers:
            - name: main
              image: shop:1
              resources: {requests: {cpu: "5"}}  # error unschedulable: Insufficient cpu
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: passes, namespace: cron-job}
spec:
  schedule: "0 3 1 1 *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          nodeSelector: {pool: cron-job}
          containers:
            - name: main
              image: shop:1
              resources: {requests: {cpu: "1"}}
