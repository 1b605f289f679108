apiVersion: v1
kind: Node
metadata: {name: cordoned-1, labels: {pool: cordoned}}
spec: {unschedulable: true}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: cordon-1, labels: {pool: cordon}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
