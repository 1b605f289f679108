# The daemon tolerates a Node that is down.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: noted, namespace: unready-node}
spec:
  selector: {matchLabels: {app: noted}}
  template:
    metadata: {labels: {app: noted}}
    spec:
      nodeSelector: {pool: unready-node}
      tolerations: [{operator: Exists}]  # note not-checked: while that Node is not ready
      containers:
        - name: main
          image: shop:1
