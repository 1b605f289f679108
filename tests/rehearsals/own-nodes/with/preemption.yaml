apiVersion: v1
kind: Node
metadata: {name: preemption-a-1, labels: {pool: preemption-a}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: v1
kind: Node
metadata: {name: preemption-b-1, labels: {pool: preemption-b}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: spare}
value: -10
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tenant, namespace: preemption}
spec:
  replicas: 1
  selector: {matchLabels: {app: tenant}}
  template:
    metadata: {labels: {app: tenant}}
    spec:
      nodeSelector: {pool: preemption-a}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "3"}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: spare, namespace: preemption}
spec:
  replicas: 1
  selector: {matchLabels: {app: spare}}
  template:
    metadata: {labels: {app: spare}}
    spec:
      nodeSelector: {pool: preemption-b}
      priorityClassName: spare
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "3"}}  # warning unschedulable: it is not part of the release
