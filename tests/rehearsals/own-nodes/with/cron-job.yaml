apiVersion: v1
kind: Node
metadata: {name: cron-job-1, labels: {pool: cron-job}}
status: {allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}
