apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: surge-host-port}
spec:
  replicas: 1
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: surge-host-port-fails}
      containers:
        - name: main
          image: shop:1
          ports: [{containerPort: 80, hostPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: surge-host-port}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: surge-host-port-passes}
      containers:
        - name: main
          image: shop:1
          ports: [{containerPort: 80, hostPort: 8080}]
