apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: default}
spec:
  replicas: 1
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "5"}}  # error unschedulable: Insufficient cpu
