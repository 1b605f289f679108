# The only volume of the class is too small.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: fails, namespace: claim}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 5Gi}}
  storageClassName: small  # error stalled: the claim is never bound
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: passes, namespace: claim}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 5Gi}}
  storageClassName: large
