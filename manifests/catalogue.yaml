apiVersion: v1
kind: Namespace
metadata:
  name: library
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalogue
  namespace: library
spec:
  replicas: 2
  selector:
    matchLabels: {app: catalogue}
  template:
    metadata:
      labels: {app: catalogue}
    spec:
      containers:
        - name: main
          image: registry.example.com/catalogue:1.4.0
          ports:
            - {name: http, containerPort: 8080}
---
apiVersion: v1
kind: Service
metadata:
  name: catalogue
  namespace: library
spec:
  selector: {app: catalogue}
  ports:
    - {port: 80, targetPort: http}
