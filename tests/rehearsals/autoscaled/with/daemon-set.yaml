apiVersion: v1
kind: Node
metadata: {name: daemon-fails-1, labels: {pool: daemon-fails}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: daemon-passes-1, labels: {pool: daemon-passes}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
