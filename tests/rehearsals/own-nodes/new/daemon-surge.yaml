# The Node has room for the old Pod or the new one, and the surge needs both.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: fails, namespace: daemon-surge}
spec:
  updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: daemon-surge-fails}
      containers:
        - name: main
          image: shop:2
          resources: {requests: {cpu: "3"}}  # error stalled: Insufficient cpu
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: passes, namespace: daemon-surge}
spec:
  updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: daemon-surge-passes}
      containers:
        - name: main
          image: shop:2
          resources: {requests: {cpu: "2"}}
