apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: branches.library.example.com
spec:
  group: library.example.com
  scope: Cluster
  names: {kind: Branch, plural: branches}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [namespace]
              properties:
                namespace: {type: string}
                seats: {type: integer, minimum: 1, default: 20}
