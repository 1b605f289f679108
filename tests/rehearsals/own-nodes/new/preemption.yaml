# A Pod that the cluster has takes the room, unless it can be preempted.
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: preemption}
spec:
  replicas: 1
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: preemption-a}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "3"}}  # error unschedulable: Insufficient cpu
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: preemption}
spec:
  replicas: 1
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: preemption-b}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "3"}}
