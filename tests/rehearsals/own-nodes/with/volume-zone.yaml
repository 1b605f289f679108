apiVersion: v1
kind: Node
metadata: {name: volume-zone-1, labels: {pool: volume-zone, topology.kubernetes.io/zone: east}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: zonal}
provisioner: disks.example.com
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: west}
spec:
  storageClassName: zonal
  accessModes: [ReadWriteOnce]
  capacity: {storage: 5Gi}
  csi: {driver: disks.example.com, volumeHandle: west}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [west]}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: east}
spec:
  storageClassName: zonal
  accessModes: [ReadWriteOnce]
  capacity: {storage: 5Gi}
  csi: {driver: disks.example.com, volumeHandle: east}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [east]}]
