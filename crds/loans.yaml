apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: loanpolicies.library.example.com
spec:
  group: library.example.com
  scope: Namespaced
  names: {kind: LoanPolicy, plural: loanpolicies}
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
              required: [collection, loanDays]
              x-kubernetes-validations:
                - rule: self.reminderDays < self.loanDays
                  message: the reminder must come before the loan ends
              properties:
                collection:
                  type: string
                  maxLength: 63
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: a policy cannot move to another collection
                loanDays: {type: integer, minimum: 1}
                reminderDays: {type: integer, minimum: 0, default: 3}
