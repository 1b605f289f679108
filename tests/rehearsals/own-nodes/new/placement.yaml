# The large Pod fits only if the small ones share a Node, so this is no error.
apiVersion: apps/v1
kind: Deployment
metadata: {name: small, namespace: placement}
spec:
  replicas: 2
  selector: {matchLabels: {app: small}}
  template:
    metadata: {labels: {app: small}}
    spec:
      nodeSelector: {pool: placement}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "2"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: large, namespace: placement}
spec:
  replicas: 1
  selector: {matchLabels: {app: large}}
  template:
    metadata: {labels: {app: large}}
    spec:
      nodeSelector: {pool: placement}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "3"}}  # warning unschedulable: may find no Node
