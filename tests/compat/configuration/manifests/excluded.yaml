apiVersion: v1
kind: ConfigMap
metadata: {name: Excluded_Fault}
