# The Pod fits beside the cache only if the filler takes the other Node.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cache, namespace: placement-affinity}
spec:
  replicas: 1
  selector: {matchLabels: {app: cache}}
  template:
    metadata: {labels: {app: cache}}
    spec:
      nodeSelector: {pool: placement-affinity}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "2"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: filler, namespace: placement-affinity}
spec:
  replicas: 2
  selector: {matchLabels: {app: filler}}
  template:
    metadata: {labels: {app: filler}}
    spec:
      nodeSelector: {pool: placement-affinity}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "1"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: placement-affinity}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {pool: placement-affinity}
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "2"}}  # warning unschedulable: may find no Node
