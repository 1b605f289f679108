apiVersion: v1
kind: Node
metadata: {name: selector-1, labels: {pool: selector, disk: ssd}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
