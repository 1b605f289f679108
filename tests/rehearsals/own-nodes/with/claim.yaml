apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: small}
provisioner: kubernetes.io/no-provisioner
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: large}
provisioner: kubernetes.io/no-provisioner
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: small}
spec:
  storageClassName: small
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  csi: {driver: disks.example.com, volumeHandle: small}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: large}
spec:
  storageClassName: large
  accessModes: [ReadWriteOnce]
  capacity: {storage: 5Gi}
  csi: {driver: disks.example.com, volumeHandle: large}
