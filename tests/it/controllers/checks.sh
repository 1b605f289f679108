# What the scripts share.
trap 'echo "failed at line $LINENO"; kubectl get nodes,pods,pvc,pv --all-namespaces' ERR

# becomes OBJECT JSONPATH VALUE [OPTION]...
becomes() { kubectl wait "$1" --for "jsonpath={$2}=$3" --timeout 60s "${@:4}"; }

# is VALUE OBJECT JSONPATH [OPTION]...
is() {
  local actual
  actual=$(kubectl get "$2" -o "jsonpath=$3" "${@:4}")
  [[ $actual == "$1" ]] || { echo "$2 has $actual, not $1" && false; }
}
