apiVersion: apps/v1
kind: Deployment
metadata: {name: relabelled, namespace: default}
spec:
  selector:
    matchLabels: {app: a}
  template:
    metadata:
      labels: {app: a}
    spec:
      containers:
        - name: main
          image: shop
---
apiVersion: v1
kind: ConfigMap
metadata: {name: changed}
data: {a: old}
