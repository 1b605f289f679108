apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: readingrooms.library.example.com
spec:
  group: library.example.com
  scope: Namespaced
  names: {kind: ReadingRoom, plural: readingrooms}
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
              required: [opens, closes]
              x-kubernetes-validations:
                - rule: self.opens < self.closes
                  message: a room must open before it closes
              properties:
                opens: {type: integer, minimum: 0, maximum: 23}
                closes: {type: integer, minimum: 1, maximum: 24}
                seats: {type: integer, minimum: 1, default: 20}
