# No new Node makes room on this one.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: fails, namespace: daemon-set}
spec:
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: daemon-fails}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "5"}}  # error unschedulable: Insufficient cpu
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: passes, namespace: daemon-set}
spec:
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: daemon-passes}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "4"}}
