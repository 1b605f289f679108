apiVersion: v1
kind: Node
metadata: {name: pruned-1, labels: {pool: pruned}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
