apiVersion: v1
kind: Node
metadata: {name: node-affinity-1, labels: {pool: node-affinity, topology.kubernetes.io/zone: east}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
