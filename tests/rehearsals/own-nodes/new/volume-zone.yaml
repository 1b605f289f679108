# The volume is in a zone in which the pool has no Node.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: west, namespace: volume-zone}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 5Gi}}
  storageClassName: zonal
  volumeName: west
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: east, namespace: volume-zone}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 5Gi}}
  storageClassName: zonal
  volumeName: east
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: volume-zone}
spec:
  replicas: 1
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeSelector: {pool: volume-zone}
      volumes: [{name: data, persistentVolumeClaim: {claimName: west}}]  # error unschedulable: node affinity
      containers: [{name: main, image: "shop:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: volume-zone}
spec:
  replicas: 1
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: volume-zone}
      volumes: [{name: data, persistentVolumeClaim: {claimName: east}}]
      containers: [{name: main, image: "shop:1"}]
