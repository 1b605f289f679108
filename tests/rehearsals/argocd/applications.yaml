apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: fails, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example.com/shop.git", path: fails}
  destination: {server: "https://kubernetes.default.svc", namespace: fails}
  syncPolicy: {syncOptions: [CreateNamespace=true]}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: passes, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example.com/shop.git", path: passes}
  destination: {server: "https://kubernetes.default.svc", namespace: passes}
  syncPolicy: {syncOptions: [CreateNamespace=true]}
