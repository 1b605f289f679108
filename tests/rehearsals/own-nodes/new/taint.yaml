# The toleration is for another value.
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: taint}
spec:
  replicas: 1
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: taint}
      tolerations: [{key: team, value: till, effect: NoSchedule}]  # error unschedulable: team=stock:NoSchedule
      containers: [{name: main, image: "shop:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: taint}
spec:
  replicas: 1
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: taint}
      tolerations: [{key: team, value: stock, effect: NoSchedule}]
      containers: [{name: main, image: "shop:1"}]
