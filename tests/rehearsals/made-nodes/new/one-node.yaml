# Two Pods want one port of the Node that they name.
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: one-node}
spec:
  replicas: 2
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {kubernetes.io/hostname: fails}
      containers:
        - name: main
          image: shop:1
          ports: [{containerPort: 80, hostPort: 8080}]  # error unschedulable: didn't have free ports
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: one-node}
spec:
  replicas: 1
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {kubernetes.io/hostname: passes}
      containers:
        - name: main
          image: shop:1
          ports: [{containerPort: 80, hostPort: 8080}]
