apiVersion: library.example.com/v1
kind: LoanPolicy
metadata:
  name: novels
  namespace: library
spec:
  collection: fiction
  loanDays: 21
---
apiVersion: library.example.com/v1
kind: ReadingRoom
metadata:
  name: east-wing
  namespace: library
spec:
  opens: 9
  closes: 18
