apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: roomy}
spec:
  replicas: 4
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {disk: nvme}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: passes}}}
      containers:
        - name: main
          image: shop:1
          resources: {limits: {cpu: "96", nvidia.com/gpu: 8}}
          ports: [{containerPort: 80, hostPort: 80}]
