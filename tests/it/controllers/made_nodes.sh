. "$HERE/checks.sh"

helm install shop "$HERE/chart" --namespace four --create-namespace --wait --timeout 60s
helm test shop --namespace four --timeout 60s
is 'true true' endpointslices '{.items[0].endpoints[*].conditions.ready}' -n four
kubectl delete namespace four --wait=false
"$HELM3" install shop "$HERE/chart" --namespace three --create-namespace --wait --timeout 60s

kubectl create configmap lost --namespace absent 2>&1 | grep 'namespaces "absent" not found'

# No first Node has this label or this resource, and there are too few for the host port.
kubectl apply -f - <<'END'
apiVersion: apps/v1
kind: Deployment
metadata: {name: edge}
spec:
  replicas: 4
  selector: {matchLabels: {app: edge}}
  template:
    metadata: {labels: {app: edge}}
    spec:
      nodeSelector: {pool: edge}
      containers:
        - {name: main, image: edge, ports: [{containerPort: 80, hostPort: 80}], resources: {limits: {example.com/gpu: 1}}}
---
apiVersion: v1
kind: Pod
metadata: {name: waits}
spec:
  volumes: [{name: settings, configMap: {name: settings}}]
  containers:
    - name: main
      image: shop
      volumeMounts: [{name: settings, mountPath: /settings}]
      env: [{name: KEY, valueFrom: {secretKeyRef: {name: keys, key: second}}}]
---
{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {first: a}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shops.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Shop, plural: shops}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
END
kubectl rollout status deployment/edge --timeout 60s
is 'edge edge edge edge' nodes '{.items[*].metadata.labels.pool}' -l pool

waiting='.status.containerStatuses[0].state.waiting'
becomes pod/waits $waiting.reason ContainerCreating
kubectl create configmap settings
becomes pod/waits $waiting.reason CreateContainerConfigError
is "couldn't find key second in Secret default/keys" pod/waits "{$waiting.message}"
kubectl patch secret keys --patch '{"stringData": {"second": "b"}}'
kubectl wait pod/waits --for condition=Ready --timeout 60s

# The controller manager did not know this kind at its start.
uid=$(echo '{"apiVersion": "example.com/v1", "kind": "Shop", "metadata": {"name": "owner"}}' | kubectl create -f - -o 'jsonpath={.metadata.uid}')
owner='{"apiVersion": "example.com/v1", "kind": "Shop", "name": "owner", "uid": "'$uid'", "blockOwnerDeletion": true}'
kubectl patch deployment edge --patch '{"metadata": {"ownerReferences": ['"$owner"']}}'
kubectl delete shop owner --cascade=foreground --timeout 60s
is '' deployments,replicasets,pods '{.items[*].metadata.name}' -l app=edge
test -e "$(dirname "$KUBECONFIG")/garbage-collector.log"

kubectl wait namespace/four --for delete --timeout 60s
is 'three three' pv '{.items[*].spec.claimRef.namespace}'
echo all held
