# Either workload may be the one that the quota refuses.
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: shared-quota-fails}
spec:
  hard: {pods: "4"}  # error stalled: exceeded quota: budget
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: shared-quota-fails}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      nodeSelector: {pool: shared-quota}
      containers: [{name: main, image: "shop:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shared-quota-fails}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {pool: shared-quota}
      containers: [{name: main, image: "shop:1"}]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: shared-quota-passes}
spec:
  hard: {pods: "5"}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: shared-quota-passes}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      nodeSelector: {pool: shared-quota}
      containers: [{name: main, image: "shop:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shared-quota-passes}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {pool: shared-quota}
      containers: [{name: main, image: "shop:1"}]
