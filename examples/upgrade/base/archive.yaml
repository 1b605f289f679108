apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: archive
spec:
  serviceName: archive
  selector:
    matchLabels: {app: archive}
  template:
    metadata:
      labels: {app: archive}
    spec:
      containers:
        - name: main
          image: registry.example.com/archive:1.0.0
          resources:
            limits: {memory: 1024Mi}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: opening-hours
data:
  monday: closed
  sunday: closed
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: scans
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}
