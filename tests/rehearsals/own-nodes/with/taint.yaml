apiVersion: v1
kind: Node
metadata: {name: taint-1, labels: {pool: taint}}
spec: {taints: [{key: team, value: stock, effect: NoSchedule}]}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
