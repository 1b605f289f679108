# The Pod moves to another zone, and its volume stays.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: fails, namespace: moved-zone}
spec:
  replicas: 1
  serviceName: fails
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: late, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}  # error unschedulable: node affinity
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: moved-zone}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: topology.kubernetes.io/zone, operator: In, values: [west]}
      containers: [{name: main, image: "shop:2"}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: passes, namespace: moved-zone}
spec:
  replicas: 1
  serviceName: passes
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {storageClassName: late, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: moved-zone}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: topology.kubernetes.io/zone, operator: In, values: [east]}
      containers: [{name: main, image: "shop:2"}]
