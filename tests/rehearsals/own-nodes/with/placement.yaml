apiVersion: v1
kind: Node
metadata: {name: placement-1, labels: {pool: placement}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: placement-2, labels: {pool: placement}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
