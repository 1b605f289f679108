# One Pod is larger than any Node.
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: requests}
spec:
  replicas: 1
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: requests}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "5"}}  # error unschedulable: Insufficient cpu
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: requests}
spec:
  replicas: 1
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: requests}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "4"}}
