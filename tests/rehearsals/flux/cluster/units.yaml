apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: after-fails, namespace: flux-system}
spec:
  interval: 10m
  path: ./after-fails
  prune: true
  wait: true
  sourceRef: {kind: GitRepository, name: flux-system}
  dependsOn: [{name: fails}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: fails, namespace: flux-system}
spec:
  interval: 10m
  path: ./fails
  prune: true
  wait: true
  sourceRef: {kind: GitRepository, name: flux-system}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: after-passes, namespace: flux-system}
spec:
  interval: 10m
  path: ./after-passes
  prune: true
  wait: true
  sourceRef: {kind: GitRepository, name: flux-system}
  dependsOn: [{name: passes}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: passes, namespace: flux-system}
spec:
  interval: 10m
  path: ./passes
  prune: true
  wait: true
  sourceRef: {kind: GitRepository, name: flux-system}
