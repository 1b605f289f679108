apiVersion: v1
kind: Node
metadata: {name: replicas-a-1, labels: {pool: replicas-a}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: replicas-a-2, labels: {pool: replicas-a}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: replicas-b-1, labels: {pool: replicas-b}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: replicas-b-2, labels: {pool: replicas-b}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
