apiVersion: v1
kind: Node
metadata: {name: shop-1, labels: {pool: shop}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: label}
spec:
  rules:
    - name: label
      match: {any: [{resources: {kinds: [Pod], selector: {matchLabels: {app: fails}}}}]}
      mutate: {patchStrategicMerge: {metadata: {labels: {team: shop}}}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: place}
spec:
  rules:
    - name: place
      match: {any: [{resources: {kinds: [Pod], selector: {matchLabels: {app: warns}}}}]}
      mutate: {patchStrategicMerge: {spec: {nodeSelector: {pool: shop}}}}
