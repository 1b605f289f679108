apiVersion: v1
kind: Node
metadata: {name: spread-surge-1, labels: {pool: spread-surge, topology.kubernetes.io/zone: east}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: spread-surge-2, labels: {pool: spread-surge, topology.kubernetes.io/zone: west}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: spread-surge-3, labels: {pool: spread-surge, topology.kubernetes.io/zone: north}}
spec: {taints: [{key: reserved, effect: NoSchedule}]}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
