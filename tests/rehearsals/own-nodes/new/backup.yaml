# A Job waits for a ReadWriteOncePod claim that a Pod keeps, or that a new Pod may get first.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: backup}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      nodeSelector: {pool: single-writer}
      containers: [{name: main, image: "shop:1"}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: fails, namespace: backup}
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {pool: single-writer}
      volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-1}}]  # error unschedulable: ReadWriteOncePod
      containers: [{name: main, image: "shop:1"}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: shared, namespace: backup}
spec: {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: new, namespace: backup}
spec:
  selector: {matchLabels: {app: new}}
  template:
    metadata: {labels: {app: new}}
    spec:
      nodeSelector: {pool: single-writer}
      volumes: [{name: data, persistentVolumeClaim: {claimName: shared}}]
      containers: [{name: main, image: "shop:1"}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: warns, namespace: backup}
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {pool: single-writer}
      volumes: [{name: data, persistentVolumeClaim: {claimName: shared}}]  # warning unschedulable: ReadWriteOncePod
      containers: [{name: main, image: "shop:1"}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: own, namespace: backup}
spec: {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: passes, namespace: backup}
spec:
  template:
    spec:
      restartPolicy: Never
      nodeSelector: {pool: single-writer}
      volumes: [{name: data, persistentVolumeClaim: {claimName: own}}]
      containers: [{name: main, image: "shop:1"}]
