apiVersion: v1
kind: Node
metadata: {name: pending-ordinal-1, labels: {pool: pending-ordinal}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
