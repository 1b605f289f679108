# Kyverno only labels the Pods of the first, but it changes where those of the second go.
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: shop}
spec:
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: other}  # error unschedulable: node affinity/selector
      containers:
        - name: main
          image: shop:1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: warns, namespace: shop}
spec:
  selector: {matchLabels: {app: warns}}
  template:  # note not-checked: scheduled as written
    metadata: {labels: {app: warns}}
    spec:
      nodeSelector: {pool: other}  # warning unschedulable: node affinity/selector
      containers:
        - name: main
          image: shop:1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: shop}
spec:
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: shop}
      containers:
        - name: main
          image: shop:1
