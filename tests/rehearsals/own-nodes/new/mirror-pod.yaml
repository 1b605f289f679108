# A static Pod of the export takes its room.
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: mirror-pod}
spec:
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: mirror-pod}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "2"}}  # error unschedulable: Insufficient cpu
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: mirror-pod}
spec:
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: mirror-pod}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "1"}}
