apiVersion: v1
kind: ConfigMap
metadata: {name: "from-source-${suffix}", namespace: shop}
