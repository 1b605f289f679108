apiVersion: v1
kind: Node
metadata: {name: unready-node-1, labels: {pool: unready-node}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}, conditions: [{type: Ready, status: Unknown}]}
