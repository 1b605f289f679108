apiVersion: v1
kind: Node
metadata: {name: shop-1, labels: {pool: shop}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
