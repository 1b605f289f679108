# A cluster stores all of this without an error, and then never starts the Pods.
apiVersion: v1
kind: Namespace
metadata:
  name: archive
  labels:
    pod-security.kubernetes.io/enforce: baseline
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: archive}
spec:
  hard: {requests.cpu: "1"}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: scanner, namespace: archive}
spec:
  selector:
    matchLabels: {app: scanner}
  template:
    metadata:
      labels: {app: scanner}
    spec:
      containers:
        - name: main
          image: registry.example.com/scanner:1.0.0
          resources:
            requests: {cpu: 100m}
      volumes:
        - {name: devices, hostPath: {path: /dev}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: archive}
spec:
  replicas: 3
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers:
        - name: main
          image: registry.example.com/search:1.0.0
          resources:
            requests: {cpu: 400m}
