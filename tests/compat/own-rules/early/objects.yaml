apiVersion: example.com/v1
kind: Shelf
metadata: {name: early, namespace: default}
