apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: default}
spec:
  replicas: 1
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "1"}}
