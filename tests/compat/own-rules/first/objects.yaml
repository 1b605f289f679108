apiVersion: v1
kind: ConfigMap
metadata: {name: shared, namespace: default}
---
apiVersion: v1
kind: Namespace
metadata: {name: late}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shelves.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Shelf, plural: shelves}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
