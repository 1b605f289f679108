# No such scheduler runs here.
apiVersion: apps/v1
kind: Deployment
metadata: {name: waits, namespace: other-scheduler}
spec:
  replicas: 1
  selector: {matchLabels: {app: waits}}
  template:
    metadata: {labels: {app: waits}}
    spec:
      nodeSelector: {pool: selector}
      schedulerName: batch  # note not-checked: another scheduler
      containers: [{name: main, image: "shop:1"}]
