apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: delays}
spec:
  replicas: 3
  minReadySeconds: 300
  progressDeadlineSeconds: 3000
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: delays}
      containers:
        - name: main
          image: shop:1
          readinessProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 600}
