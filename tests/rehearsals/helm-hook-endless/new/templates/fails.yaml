apiVersion: v1
kind: Pod
metadata: {name: fails, annotations: {helm.sh/hook: "pre-install,test"}}
spec:
  restartPolicy: Always  # error stalled: Helm waits for its Pod to end
  containers: [{name: main, image: "shop:1"}]
