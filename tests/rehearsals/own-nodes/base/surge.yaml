apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: surge}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: surge-a}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "3"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: surge}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: surge-b}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "3"}}
