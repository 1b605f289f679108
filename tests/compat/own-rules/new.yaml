apiVersion: v1
kind: ConfigMap
metadata: {name: repeated-key}
data: {a: x, a: z}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: twice}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: twice}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cut-short}
...
data: {a: b}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: no-crd}
---
apiVersion: batch/v1beta1
kind: CronJob
metadata: {name: removed-api}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: skipped}
---
apiVersion: v1
kind: Secret
metadata: {name: key-dropped}
stringData: {a: x}
---
apiVersion: batch/v1
kind: Job
metadata: {name: forced, annotations: {kustomize.toolkit.fluxcd.io/force: enabled}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: two}]}}}
---
apiVersion: v1
kind: Pod
metadata: {name: no-secret}
spec:
  containers: [{name: main, image: shop}]
  volumes: [{name: v, secret: {secretName: absent}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {generateName: generated-}
