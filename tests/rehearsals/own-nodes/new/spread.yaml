# The spread asks for three zones, and there are two.
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: spread}
spec:
  replicas: 3
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: spread}
      topologySpreadConstraints:
        - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, minDomains: 3, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: fails}}}  # error unschedulable: topology spread constraints
      containers: [{name: main, image: "shop:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: spread}
spec:
  replicas: 3
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: spread}
      topologySpreadConstraints:
        - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, minDomains: 2, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: passes}}}
      containers: [{name: main, image: "shop:1"}]
