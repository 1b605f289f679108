apiVersion: apps/v1
kind: StatefulSet
metadata: {name: warns, namespace: pending-ordinal}
spec:
  podManagementPolicy: OrderedReady
  selector: {matchLabels: {app: warns}}
  template:
    metadata: {labels: {app: warns}}
    spec:
      nodeSelector: {pool: misspelt}
      containers:
        - name: main
          image: shop:1
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: passes, namespace: pending-ordinal}
spec:
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: misspelt}
      containers:
        - name: main
          image: shop:1
