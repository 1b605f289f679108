apiVersion: v1
kind: ConfigMap
metadata: {name: changed}
data: {a: new}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: Bad_Name}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: number}
data: {a: 1}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: misspelt}
date: {a: b}
---
apiVersion: v1
kind: Service
metadata: {name: ports}
spec:
  ports:
    - {name: a, port: 70000, targetPort: 1}
    - {name: b, port: 70000, targetPort: 1, protocol: UDP}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: warned, namespace: default}
spec:
  selector:
    matchLabels: {app: a}
  template:
    metadata:
      labels: {app: a}
    spec:
      containers:
        - name: main
          image: shop
          resources: {requests: {memory: 100m}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: relabelled, namespace: default}
spec:
  selector:
    matchLabels: {app: b}
  template:
    metadata:
      labels: {app: b}
    spec:
      containers:
        - name: main
          image: shop
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: host-network, namespace: guarded}
spec:
  selector:
    matchLabels: {app: a}
  template:
    metadata:
      labels: {app: a}
    spec:
      hostNetwork: true
      containers:
        - name: main
          image: shop
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: no-request, namespace: limited}
spec:
  selector:
    matchLabels: {app: a}
  template:
    metadata:
      labels: {app: a}
    spec:
      containers:
        - name: main
          image: shop
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: too-large, namespace: limited}
spec:
  selector:
    matchLabels: {app: a}
  template:
    metadata:
      labels: {app: a}
    spec:
      containers:
        - name: main
          image: shop
          resources: {requests: {cpu: 2}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: no-account, namespace: default}
spec:
  selector:
    matchLabels: {app: a}
  template:
    metadata:
      labels: {app: a}
    spec:
      serviceAccountName: absent
      containers:
        - name: main
          image: shop
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: no-priority, namespace: default}
spec:
  selector:
    matchLabels: {app: a}
  template:
    metadata:
      labels: {app: a}
    spec:
      priorityClassName: absent
      containers:
        - name: main
          image: shop
