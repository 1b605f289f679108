apiVersion: v1
kind: Node
metadata: {name: single-writer-1, labels: {pool: single-writer}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
