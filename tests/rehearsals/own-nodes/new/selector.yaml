# No Node has the label.
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: selector}
spec:
  replicas: 1
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector:
        pool: selector
        disk: nvme  # error unschedulable: didn't match Pod's node affinity/selector
      containers: [{name: main, image: "shop:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: selector}
spec:
  replicas: 1
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector:
        pool: selector
        disk: ssd
      containers: [{name: main, image: "shop:1"}]
