apiVersion: v1
kind: Node
metadata: {name: requests-1, labels: {pool: requests}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: requests-2, labels: {pool: requests}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
