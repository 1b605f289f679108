# Each Node has an old Pod, which the new one avoids.
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: surge-anti-affinity}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: surge-anti-affinity}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: fails}}}  # error stalled: didn't match pod anti-affinity rules
      containers: [{name: main, image: "shop:2"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: surge-anti-affinity}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: surge-anti-affinity}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: passes}}}
      containers: [{name: main, image: "shop:2"}]
