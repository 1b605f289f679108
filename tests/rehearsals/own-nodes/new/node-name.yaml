# A Pod that names its Node skips the scheduler, but the kubelet checks it too.
apiVersion: apps/v1
kind: Deployment
metadata: {name: fails, namespace: node-name}
spec:
  selector: {matchLabels: {app: fails}}
  template:
    metadata: {labels: {app: fails}}
    spec:
      nodeName: node-name-1
      nodeSelector: {pool: other}  # error unschedulable: the kubelet refuses it
      containers:
        - name: main
          image: shop:1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: node-name}
spec:
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeName: node-name-1
      nodeSelector: {pool: node-name}
      containers:
        - name: main
          image: shop:1
---
apiVersion: v1
kind: Pod
metadata: {name: too-large, namespace: node-name}
spec:
  nodeName: node-name-1
  containers:
    - name: main
      image: shop:1
      resources: {requests: {cpu: "5"}}  # error unschedulable: Insufficient cpu
