. "$HERE/checks.sh"

is 'a.internal= broken=node.kubernetes.io/not-ready cordoned= tainted=team ' nodes '{range .items[*]}{.metadata.name}={.spec.taints[*].key} {end}'
is 'local zonal' storageclasses '{.items[*].metadata.name}'

# No container serves this API, and the namespace controller alone would wait for it for ever.
kubectl create -f - <<END
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.metrics.example.com}
spec: {group: metrics.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: default, name: metrics}}
END
kubectl create namespace gone
kubectl create serviceaccount left --namespace gone
kubectl delete namespace gone --wait=false

# claim NAME CLASS
claim() {
  echo "--- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: $1},
    spec: {storageClassName: '$2', accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}" | sed 's/^--- /---\n/'
}
# The real controller would remove this folder when its claim is deleted.
folder=$PWD/tmp/precious
mkdir -p "$folder"
kubectl apply -f - <<END
apiVersion: v1
kind: Pod
metadata: {name: large}
spec: {containers: [{name: main, image: shop, resources: {requests: {cpu: 2}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: data}
spec:
  tolerations: [{key: team, operator: Exists}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  containers: [{name: main, image: shop, volumeMounts: [{name: data, mountPath: /data}]}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: host}
spec: {storageClassName: host, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], persistentVolumeReclaimPolicy: Delete, hostPath: {path: $folder}}
$(claim data zonal; claim host host; claim manual local; claim classless '')
END
becomes pod/large '.status.conditions[0].reason' Unschedulable
kubectl wait pod/data --for condition=Ready --timeout 60s
is tainted pod/data '{.spec.nodeName}'
is west pv '{.items[?(@.spec.claimRef.name=="data")].spec.nodeAffinity.required.nodeSelectorTerms[*].matchExpressions[*].values[*]}'
kubectl patch pvc data --patch '{"spec": {"resources": {"requests": {"storage": "2Gi"}}}}'
becomes pvc/data .status.capacity.storage 2Gi

becomes pvc/host .status.phase Bound pvc/kept pvc/alone
kubectl delete pvc host
becomes pv/host .status.phase Failed
test -d "$folder"

# A Node that a test creates becomes ready, and takes the Pod.
echo '{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "new"}}' | kubectl create -f -
kubectl wait pod/large --for condition=Ready --timeout 60s
is new pod/large '{.spec.nodeName}'

is 'Pending Pending' pvc/manual '{.items[*].status.phase}' pvc/classless
kubectl get configmap owned
kubectl wait namespace/gone --for delete --timeout 60s
is '' serviceaccounts '{.items[*].metadata.name}' --namespace gone
echo all held
