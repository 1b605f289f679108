apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: a.internal
      uid: 0b1c1c52-52a1-4b0e-8a53-5d7c0f1a0001
      resourceVersion: "8812"
      creationTimestamp: "2025-03-01T10:00:00Z"
      finalizers: [example.com/termination]
      ownerReferences: [{apiVersion: example.com/v1, kind: Machine, name: a, uid: 0b1c1c52-52a1-4b0e-8a53-5d7c0f1a0002}]
      managedFields: [{manager: kubelet, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {}}}]
      labels: {kubernetes.io/hostname: a, topology.kubernetes.io/zone: east}
    spec: {podCIDR: 10.244.1.0/24, podCIDRs: [10.244.1.0/24], providerID: "example:///a"}
    status:
      capacity: {cpu: "2", memory: 8Gi, pods: "110"}
      allocatable: {cpu: 1900m, memory: 7Gi, pods: "110"}
      addresses: [{type: InternalIP, address: 192.0.2.7}]
      conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2025-03-01T10:00:00Z"}]
      nodeInfo: {kubeletVersion: v1.99.0, fieldOfANewerRelease: true}
  - apiVersion: v1
    kind: Node
    metadata: {name: broken}
    status: {conditions: [{type: Ready, status: "False"}]}
  - {apiVersion: v1, kind: Node, metadata: {name: cordoned}, spec: {unschedulable: true}}
  - apiVersion: v1
    kind: Node
    metadata: {name: tainted, labels: {topology.kubernetes.io/zone: west}}
    spec: {taints: [{key: team, value: data, effect: NoSchedule}]}
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: zonal}
    provisioner: disk.example.com
    volumeBindingMode: WaitForFirstConsumer
    allowVolumeExpansion: true
    allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [west]}]}]
  - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner}
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: kept, annotations: {pv.kubernetes.io/bound-by-controller: "yes"}}
    spec:
      capacity: {storage: 1Gi}
      accessModes: [ReadWriteOnce]
      persistentVolumeReclaimPolicy: Delete
      csi: {driver: disk.example.com, volumeHandle: kept}
      claimRef: {namespace: default, name: kept, uid: 0b1c1c52-52a1-4b0e-8a53-5d7c0f1a0003}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: kept, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
    spec: {volumeName: kept, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: alone, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
    spec: {volumeName: not-exported, storageClassName: zonal, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: owned
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: gone, uid: 0b1c1c52-52a1-4b0e-8a53-5d7c0f1a0004}]
