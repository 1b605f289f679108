apiVersion: v1
kind: ConfigMap
metadata: {name: shared, namespace: default}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: variable, namespace: default}
data:
  a: a${undefined}
