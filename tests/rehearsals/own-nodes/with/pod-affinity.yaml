apiVersion: v1
kind: Node
metadata: {name: pod-affinity-1, labels: {pool: pod-affinity}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: pod-affinity-other-1, labels: {pool: pod-affinity-other}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
