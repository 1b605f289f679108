# The quota holds the replicas, and not one more.
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: surge-quota-fails}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: surge-quota}
      containers:
        - name: main
          image: shop:2
          resources: {requests: {cpu: "1"}}  # error stalled: FailedCreate: exceeded quota: budget
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: surge-quota-passes}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: surge-quota}
      containers:
        - name: main
          image: shop:2
          resources: {requests: {cpu: "1"}}
