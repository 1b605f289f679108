apiVersion: v1
kind: Node
metadata: {name: surge-quota-1, labels: {pool: surge-quota}}
status: {allocatable: {cpu: "16", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: surge-quota-fails}
spec:
  hard: {requests.cpu: "2"}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: surge-quota-passes}
spec:
  hard: {requests.cpu: "2"}
