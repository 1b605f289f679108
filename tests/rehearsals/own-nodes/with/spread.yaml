apiVersion: v1
kind: Node
metadata: {name: spread-1, labels: {pool: spread, topology.kubernetes.io/zone: east}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: spread-2, labels: {pool: spread, topology.kubernetes.io/zone: west}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
