# The new Pod has the room of a workload that the release drops.
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: pruned}
spec:
  replicas: 1
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: pruned}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "3"}}
