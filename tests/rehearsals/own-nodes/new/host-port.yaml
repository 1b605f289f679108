# Two Pods want one port of one Node.
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: host-port}
spec:
  replicas: 2
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: host-port-a}
      containers:
        - name: main
          image: shop:1
          ports: [{containerPort: 80, hostPort: 8080}]  # error unschedulable: didn't have free ports
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: host-port}
spec:
  replicas: 2
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: host-port-b}
      containers:
        - name: main
          image: shop:1
          ports: [{containerPort: 80, hostPort: 8080}]
