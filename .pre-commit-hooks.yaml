# All manifests make up one cluster, so a hook checks them all, whichever of them changed.
- id: dryrun
  name: dryrun
  description: Check Kubernetes manifests on a real, throwaway kube-apiserver
  language: rust
  entry: dryrun
  files: (\.(ya?ml|json|tpl)|(^|/)dryrun\.toml)$
  pass_filenames: false

- id: dryrun-system
  name: dryrun
  description: The same, with the dryrun that is on PATH
  language: system
  entry: dryrun
  files: (\.(ya?ml|json|tpl)|(^|/)dryrun\.toml)$
  pass_filenames: false
