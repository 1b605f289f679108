apiVersion: v1
kind: Node
metadata: {name: moved-zone-1, labels: {pool: moved-zone, topology.kubernetes.io/zone: east}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: moved-zone-2, labels: {pool: moved-zone, topology.kubernetes.io/zone: west}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: late}
provisioner: disks.example.com
volumeBindingMode: WaitForFirstConsumer
