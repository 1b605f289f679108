apiVersion: v1
kind: Pod
metadata: {name: fails, annotations: {helm.sh/hook: pre-install}}
spec:
  restartPolicy: Always  # error stalled: Helm waits for its Pod to end
  containers: [{name: main, image: "shop:1"}]
