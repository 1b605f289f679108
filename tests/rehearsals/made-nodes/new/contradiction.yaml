# The selector and the affinity name different zones.
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: contradiction}
spec:
  replicas: 1
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {topology.kubernetes.io/zone: west}  # error unschedulable: didn't match Pod's node affinity/selector
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: topology.kubernetes.io/zone, operator: In, values: [east]}
      containers: [{name: main, image: "shop:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: contradiction}
spec:
  replicas: 1
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {topology.kubernetes.io/zone: east}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: topology.kubernetes.io/zone, operator: In, values: [east]}
      containers: [{name: main, image: "shop:1"}]
