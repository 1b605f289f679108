apiVersion: v1
kind: Node
metadata: {name: daemon-a-1, labels: {pool: daemon-a}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: daemon-a-2, labels: {pool: daemon-a}}
status: {allocatable: {cpu: "1", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: daemon-b-1, labels: {pool: daemon-b}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: daemon-b-2, labels: {pool: daemon-b}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
