apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: library
webhooks:
  - name: defaults.library.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: library, name: hooks, path: /mutate}
    rules:
      - {apiGroups: [library.example.com], apiVersions: [v2], resources: [shelves], operations: [CREATE, UPDATE]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: library
webhooks:
  - name: rules.library.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: library, name: hooks, path: /validate}
    rules:
      - {apiGroups: [library.example.com], apiVersions: [v2], resources: [shelves], operations: [CREATE, UPDATE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
