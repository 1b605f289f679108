# The CRD's CEL rule sees reminderDays after it has defaulted to 3.
apiVersion: library.example.com/v1
kind: LoanPolicy
metadata:
  name: overnight
spec:
  collection: reference
  loanDays: 1
