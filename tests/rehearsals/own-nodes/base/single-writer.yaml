apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: surge, namespace: single-writer}
spec: {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: surge, namespace: single-writer}
spec:
  selector: {matchLabels: {app: surge}}
  template:
    metadata: {labels: {app: surge}}
    spec:
      nodeSelector: {pool: single-writer}
      volumes: [{name: data, persistentVolumeClaim: {claimName: surge}}]
      containers:
        - name: main
          image: shop:1
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: passes, namespace: single-writer}
spec: {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: single-writer}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: single-writer}
      volumes: [{name: data, persistentVolumeClaim: {claimName: passes}}]
      containers:
        - name: main
          image: shop:1
