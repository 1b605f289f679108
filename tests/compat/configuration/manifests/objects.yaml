apiVersion: v1
kind: ConfigMap
metadata: {name: Old_Fault}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: no-namespace, namespace: absent}
---
apiVersion: v1
kind: Service
metadata: {name: low-port}
spec: {type: NodePort, ports: [{port: 1, nodePort: 20000}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: skipped}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: no-crd}
