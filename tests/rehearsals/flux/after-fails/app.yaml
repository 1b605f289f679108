apiVersion: apps/v1
kind: Deployment  # note not-checked: applied only after
metadata: {name: after-fails, namespace: default}
spec:
  replicas: 1
  selector: {matchLabels: {app: after-fails}}
  template:
    metadata: {labels: {app: after-fails}}
    spec:
      containers: [{name: main, image: "shop:1"}]
