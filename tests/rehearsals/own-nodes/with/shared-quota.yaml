apiVersion: v1
kind: Node
metadata: {name: shared-quota-1, labels: {pool: shared-quota}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: shared-quota-2, labels: {pool: shared-quota}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: shared-quota-3, labels: {pool: shared-quota}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
