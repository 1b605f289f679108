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
          image: registry.example.com/archive:1.1.0
          resources:
            limits: {memory: 1Gi}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: opening-hours
data:
  monday: nine to five
  sunday: closed
