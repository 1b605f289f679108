apiVersion: v1
kind: Node
metadata: {name: surge-anti-affinity-1, labels: {pool: surge-anti-affinity}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: surge-anti-affinity-2, labels: {pool: surge-anti-affinity}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
