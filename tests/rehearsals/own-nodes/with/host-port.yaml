apiVersion: v1
kind: Node
metadata: {name: host-port-a-1, labels: {pool: host-port-a}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: host-port-b-1, labels: {pool: host-port-b}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: host-port-b-2, labels: {pool: host-port-b}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
