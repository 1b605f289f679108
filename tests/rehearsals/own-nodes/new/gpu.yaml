# The pool has no GPU.
apiVersion: batch/v1
kind: Job
metadata: {name: fails, namespace: gpu}
spec:
  template:
    metadata: {labels: {app: fails}}
    spec:
      restartPolicy: Never
      nodeSelector: {pool: no-gpu}
      containers:
        - name: main
          image: shop:1
          resources: {limits: {nvidia.com/gpu: 1}}  # error unschedulable: Insufficient nvidia.com/gpu
---
apiVersion: batch/v1
kind: Job
metadata: {name: passes, namespace: gpu}
spec:
  template:
    metadata: {labels: {app: passes}}
    spec:
      restartPolicy: Never
      nodeSelector: {pool: gpu}
      containers:
        - name: main
          image: shop:1
          resources: {limits: {nvidia.com/gpu: 1}}
