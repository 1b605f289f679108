apiVersion: v1
kind: ConfigMap
metadata: {name: Old_Fault}
