apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {not: copied}
  annotations: {copied: "yes", kubectl.kubernetes.io/last-applied-configuration: "{}"}
spec:
  minReadySeconds: 5
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {a: b}, finalizers: [example.com/keep]}
    spec:
      serviceAccountName: web
      priorityClassName: high
      containers: [{name: main, image: shop}]
      volumes:
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              metadata: {labels: {a: b}, annotations: {c: d}}
              spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recreated}
spec:
  replicas: 2
  strategy: {type: Recreate}
  selector: {matchExpressions: [{key: app, operator: Exists}]}
  template:
    metadata: {labels: {app: recreated}}
    spec:
      containers: [{name: main, image: shop}]
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [pod-template-hash]}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: copies}
spec:
  selector: {matchLabels: {app: copies}}
  template: {metadata: {labels: {app: copies}}, spec: {containers: [{name: main, image: shop}]}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: old}
spec:
  template: {metadata: {labels: {app: old}}, spec: {containers: [{name: main, image: shop}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: set}
spec:
  serviceName: peers
  ordinals: {start: 3}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  selector: {matchLabels: {app: set}}
  template:
    metadata: {labels: {app: set, not: selected}}
    spec:
      containers: [{name: main, image: shop}]
      volumes:
        - {name: other, emptyDir: {}}
        - {name: data, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}}}
        - {name: scratch, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 3Gi}}}}}}
  volumeClaimTemplates:
    - metadata: {name: data, labels: {app: other, own: label}, annotations: {a: b}}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    - metadata: {name: logs}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: daemon}
spec:
  selector: {matchLabels: {app: daemon}}
  template:
    metadata: {labels: {app: daemon}}
    spec:
      hostNetwork: true
      containers: [{name: main, image: shop, ports: [{containerPort: 80}]}]
      tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 9}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: Exists}]}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: once}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: shop}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed}
spec:
  completionMode: Indexed
  completions: 1
  template: {spec: {restartPolicy: Never, initContainers: [{name: first, image: shop}], containers: [{name: main, image: shop}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed-with-a-name-so-long-that-the-prefix-of-its-pod-is-cut}
spec:
  completionMode: Indexed
  completions: 1
  backoffLimitPerIndex: 1
  template:
    spec: {restartPolicy: Never, containers: [{name: main, image: shop, env: [{name: JOB_COMPLETION_INDEX, value: own}]}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: often}
spec:
  schedule: "* * * * *"
  jobTemplate:
    metadata: {labels: {a: b}, annotations: {c: d}, finalizers: [example.com/keep]}
    spec:
      template: {spec: {restartPolicy: Never, containers: [{name: main, image: shop}]}}
