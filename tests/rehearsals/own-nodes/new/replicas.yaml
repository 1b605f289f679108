# Each Pod fits, and all together do not.
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: replicas}
spec:
  replicas: 3
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: replicas-a}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "3"}}  # error unschedulable: Insufficient cpu
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: replicas}
spec:
  replicas: 2
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: replicas-b}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "3"}}
