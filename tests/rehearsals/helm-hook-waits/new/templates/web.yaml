apiVersion: apps/v1
kind: Deployment  # note not-checked: applied only after
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: main
          image: shop:2
          resources: {requests: {cpu: "1"}}
