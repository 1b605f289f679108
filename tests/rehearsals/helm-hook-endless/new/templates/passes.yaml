apiVersion: v1
kind: Pod
metadata: {name: passes, annotations: {helm.sh/hook: pre-install}}
spec:
  restartPolicy: Never
  containers: [{name: main, image: "shop:1"}]
