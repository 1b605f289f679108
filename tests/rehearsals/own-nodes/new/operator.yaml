# An operator would make the database's Pods and its Secret.
apiVersion: example.com/v1
kind: Database  # note not-checked: an operator makes them
metadata: {name: orders, namespace: operator}
spec: {instances: 3}
---
apiVersion: v1
kind: Secret
metadata: {name: own, namespace: operator}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: waits, namespace: operator}
spec:
  replicas: 1
  selector: {matchLabels: {app: waits}}
  template:
    metadata: {labels: {app: waits}}
    spec:
      nodeSelector: {pool: operator}
      containers:
        - name: main
          image: shop:1
          envFrom: [{secretRef: {name: orders-app}}]  # note not-checked: wait for Secret
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: operator}
spec:
  replicas: 1
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: operator}
      containers:
        - name: main
          image: shop:1
          envFrom: [{secretRef: {name: own}}]
