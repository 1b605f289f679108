apiVersion: v1
kind: Node
metadata: {name: karpenter-1, labels: {pool: karpenter}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec: {template: {spec: {requirements: []}}}
