apiVersion: v1
kind: Node
metadata: {name: surge-a-1, labels: {pool: surge-a}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: surge-a-2, labels: {pool: surge-a}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: surge-b-1, labels: {pool: surge-b}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: surge-b-2, labels: {pool: surge-b}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
