apiVersion: v1
kind: Node
metadata: {name: surge-host-port-fails-1, labels: {pool: surge-host-port-fails}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: surge-host-port-passes-1, labels: {pool: surge-host-port-passes}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
