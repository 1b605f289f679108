apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: first, namespace: flux-system}
spec:
  interval: 1h
  prune: true
  path: first
  sourceRef: {kind: GitRepository, name: flux-system}
  dependsOn: [{name: second}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: second, namespace: flux-system}
spec:
  interval: 1h
  prune: true
  path: second
  sourceRef: {kind: GitRepository, name: flux-system}
  dependsOn: [{name: first}, {name: absent}]
  postBuild: {substitute: {unused: x}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: early, namespace: flux-system}
spec:
  interval: 1h
  prune: true
  path: early
  sourceRef: {kind: GitRepository, name: flux-system}
