# Each field fits the schema. Together they do not.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexer
spec:
  selector:
    matchLabels: {app: indexer}
  template:
    metadata:
      labels: {app: book-indexer}
    spec:
      containers:
        - name: main
          image: registry.example.com/indexer:1.4.0
          resources:
            requests: {memory: 2Gi}
            limits: {memory: 1Gi}
