resources: [absent.yaml]
