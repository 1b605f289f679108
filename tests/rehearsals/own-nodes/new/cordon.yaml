# The only Node of the pool is cordoned.
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: cordon}
spec:
  replicas: 1
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: cordoned}  # error unschedulable: were unschedulable
      containers: [{name: main, image: "shop:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: cordon}
spec:
  replicas: 1
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: cordon}
      containers: [{name: main, image: "shop:1"}]
