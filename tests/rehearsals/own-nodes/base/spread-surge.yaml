apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: spread-surge}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: spread-surge}
      topologySpreadConstraints:
        - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, minDomains: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: fails}}}
      containers: [{name: main, image: "shop:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: spread-surge}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: spread-surge}
      topologySpreadConstraints:
        - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, minDomains: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: passes}}}
      containers: [{name: main, image: "shop:1"}]
