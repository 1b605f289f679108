apiVersion: v1
kind: Node
metadata: {name: delays-1, labels: {pool: delays}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
