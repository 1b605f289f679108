apiVersion: v1
kind: Node
metadata: {name: daemon-surge-fails-1, labels: {pool: daemon-surge-fails}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: daemon-surge-passes-1, labels: {pool: daemon-surge-passes}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
