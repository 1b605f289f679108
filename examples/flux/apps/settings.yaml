apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  host: shop.${domain}
  # kustomize drops these quotes, so the value arrives as a number.
  workers: "${workers}"
