apiVersion: v1
kind: Secret
metadata: {name: removed}
---
apiVersion: v1
kind: Secret
metadata: {name: key-dropped}
stringData: {a: x, b: z}
---
apiVersion: batch/v1
kind: Job
metadata: {name: forced, annotations: {kustomize.toolkit.fluxcd.io/force: enabled}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: one}]}}}
