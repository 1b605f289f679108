apiVersion: v1
kind: Node
metadata: {name: scaled-surge-warns-1, labels: {pool: scaled-surge-warns}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: scaled-surge-passes-1, labels: {pool: scaled-surge-passes}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
