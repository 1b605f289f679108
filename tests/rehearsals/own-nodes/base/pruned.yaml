apiVersion: apps/v1
kind: Deployment
metadata: {name: dropped, namespace: pruned}
spec:
  replicas: 1
  selector: {matchLabels: {app: dropped}}
  template:
    metadata: {labels: {app: dropped}}
    spec:
      nodeSelector: {pool: pruned}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "3"}}
