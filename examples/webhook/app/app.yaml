apiVersion: library.example.com/v2
kind: Shelf
metadata:
  name: poetry
spec:
  books: 120
---
apiVersion: library.example.com/v1
kind: Shelf
metadata:
  name: atlases
spec:
  volumes: 900
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalogue
spec:
  selector:
    matchLabels: {app: catalogue}
  template:
    metadata:
      labels: {app: catalogue}
    spec:
      containers:
        - name: catalogue
          image: catalogue:latest
