# Karpenter would add a Node.
apiVersion: apps/v1
kind: Deployment
metadata: {name: warns, namespace: karpenter}
spec:
  replicas: 3
  selector: {matchLabels: {app: warns}}
  template:
    metadata: {labels: {app: warns}}
    spec:
      nodeSelector: {pool: karpenter}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "3"}}  # warning unschedulable: Karpenter may add a Node
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: karpenter}
spec:
  replicas: 1
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: karpenter}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "1"}}
