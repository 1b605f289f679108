apiVersion: apps/v1
kind: Deployment
metadata: {name: warns, namespace: scaled-surge}
spec:
  selector: {matchLabels: {app: warns}}
  template:
    metadata: {labels: {app: warns}}
    spec:
      nodeSelector: {pool: scaled-surge-warns}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "2"}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: warns, namespace: scaled-surge}
spec: {minReplicas: 2, maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: warns}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: passes, namespace: scaled-surge}
spec:
  selector: {matchLabels: {app: passes}}
  template:
    metadata: {labels: {app: passes}}
    spec:
      nodeSelector: {pool: scaled-surge-passes}
      containers:
        - name: main
          image: shop:1
          resources: {requests: {cpu: "2"}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: passes, namespace: scaled-surge}
spec: {minReplicas: 1, maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: passes}}
