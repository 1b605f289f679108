apiVersion: v1
kind: Node
metadata: {name: placement-affinity-1, labels: {pool: placement-affinity}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: placement-affinity-2, labels: {pool: placement-affinity}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
