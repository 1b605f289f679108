apiVersion: v1
kind: Node
metadata: {name: mirror-pod-1, labels: {pool: mirror-pod}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Pod
metadata:
  name: etcd-mirror-pod-1
  namespace: kube-system
  annotations: {kubernetes.io/config.mirror: 0f3a}
  ownerReferences: [{apiVersion: v1, kind: Node, name: mirror-pod-1, uid: 7d2c1e52-0000-4000-8000-000000000001, controller: true}]
spec:
  nodeName: mirror-pod-1
  containers: [{name: etcd, image: "etcd:3", resources: {requests: {cpu: "3"}}}]
