apiVersion: apps/v1
kind: Deployment
metadata: {name: after-passes, namespace: default}
spec:
  replicas: 1
  selector: {matchLabels: {app: after-passes}}
  template:
    metadata: {labels: {app: after-passes}}
    spec:
      containers: [{name: main, image: "shop:1"}]
