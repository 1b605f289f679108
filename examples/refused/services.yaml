# Even a server-side dry run passes both of these. A real apply refuses the second.
apiVersion: v1
kind: Service
metadata:
  name: front-desk
spec:
  type: NodePort
  ports:
    - {port: 80, nodePort: 30080}
---
apiVersion: v1
kind: Service
metadata:
  name: returns
spec:
  type: NodePort
  ports:
    - {port: 80, nodePort: 30080}
