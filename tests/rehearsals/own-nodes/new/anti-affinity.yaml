# Three Pods that avoid each other have two Nodes.
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: anti-affinity}
spec:
  replicas: 3
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: anti-affinity}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: fails}}}  # error unschedulable: didn't match pod anti-affinity rules
      containers: [{name: main, image: "shop:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: anti-affinity}
spec:
  replicas: 2
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: anti-affinity}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: passes}}}
      containers: [{name: main, image: "shop:1"}]
