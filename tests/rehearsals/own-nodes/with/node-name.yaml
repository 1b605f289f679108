apiVersion: v1
kind: Node
metadata: {name: node-name-1, labels: {pool: node-name}}
spec: {taints: [{key: reserved, effect: NoSchedule}]}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
