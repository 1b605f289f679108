use std::collections::BTreeSet;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::node::HOSTNAME;
use super::requirements::{Requirements, label};
use super::*;
use crate::manifest::{Object, SourceFile};
use crate::model::{objects_of, read_documents};

fn objects(values: &[Value]) -> Vec<Object> {
    let text: String = values.iter().map(|value| format!("---\n{value}\n")).collect();
    objects_of(&read_documents(SourceFile::decode("", text.into())).documents).cloned().collect()
}

fn pod(spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "labels": {"app": "a"}}, "spec": spec})
}

fn workload(kind: &str, replicas: u64, spec: Value) -> Value {
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "a"}, "spec": {"replicas": replicas, "template": pod(spec)}})
}

fn apart_by(key: &str) -> Value {
    let term = json!({"topologyKey": key, "labelSelector": {"matchLabels": {"app": "a"}}});
    json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}})
}

fn with_terms(terms: &Value) -> Value {
    json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}})
}

fn made_for(values: &[Value]) -> Vec<Value> {
    Nodes::made_for(&objects(values)).unwrap().objects().to_vec()
}

fn values_of<'a>(nodes: &'a [Value], key: &str) -> BTreeSet<&'a str> {
    nodes.iter().filter_map(|node| label(node, key)).collect()
}

/// The Nodes that are added for `pods` to `nodes`, all of which run a Pod.
fn added(pods: &[Value], nodes: &[Value]) -> Vec<Value> {
    let pods: Vec<_> = pods.iter().map(|pod| UnplacedPod { pod, volume_terms: Vec::new() }).collect();
    let occupied = nodes.iter().filter_map(|node| node["metadata"]["name"].as_str()).collect();
    nodes_to_add(&pods, &Vec::from_iter(nodes), &occupied)
}

#[test]
fn pods_that_avoid_each_other_have_room_for_their_surge() {
    for key in [HOSTNAME, ZONE, "example.com/rack"] {
        assert!(values_of(&made_for(&[workload("Deployment", 8, apart_by(key))]), key).len() >= 10, "{key}");
    }
    let port = json!({"containers": [{"ports": [{"hostPort": 80}]}]});
    assert!(made_for(&[workload("StatefulSet", 7, port)]).len() >= 7);
}

#[test]
fn selectors_that_contradict_each_other_get_pools_of_their_own() {
    let selecting = |pool: &str| pod(json!({"nodeSelector": {"pool": pool, "kubernetes.io/os": "windows"}}));
    let nodes = made_for(&[selecting("a"), selecting("b")]);
    let windows: Vec<_> =
        nodes.into_iter().filter(|node| label(node, "kubernetes.io/os") == Some("windows")).collect();
    assert_eq!(values_of(&windows, "pool"), ["a", "b"].into());
}

#[test]
fn made_nodes_have_the_names_and_resources_that_pods_ask_for() {
    let limits = json!({"example.com/gpu": 1, "hugepages-2Mi": "1Gi"});
    let nodes =
        made_for(&[pod(json!({"nodeName": "east-1", "containers": [{"resources": {"limits": limits}}]}))]);
    let node = nodes.iter().find(|node| node["metadata"]["name"] == "east-1").unwrap();
    assert!(
        ["example.com/gpu", "hugepages-2Mi", "cpu"]
            .iter()
            .all(|name| node["status"]["allocatable"][name].is_string())
    );
    assert!(is_ready(node));
}

#[test]
fn too_many_nodes_or_pods_are_refused() {
    let huge = objects(&[workload("Deployment", 1 << 40, apart_by(HOSTNAME))]);
    assert!(matches!(Nodes::made_for(&huge), Err(TooLarge::MadeNodes)));
    assert!(check_pod_count(pod_count(huge.iter().chain(&huge), 3)).is_err());
    assert!(check_pod_count(MAX_PODS).is_ok());
}

#[test]
fn the_pods_of_an_export_count_once() {
    let owned_by = |mut object: Value, kind: &str| {
        object["metadata"]["ownerReferences"] = json!([{"apiVersion": "apps/v1", "kind": kind}]);
        object
    };
    let export = [
        workload("Deployment", 2, json!({})),
        owned_by(workload("ReplicaSet", 2, json!({})), "Deployment"),
        owned_by(pod(json!({})), "ReplicaSet"),
        owned_by(pod(json!({})), "Other"),
        workload("DaemonSet", 0, json!({})),
    ];
    assert_eq!(pod_count(&objects(&export), 10), 2 + 1 + 10);
}

#[test]
fn a_supplied_node_keeps_its_room_and_gets_what_it_lacks() {
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a", "uid": "old"}, "status": {"allocatable": {"cpu": "2"}}});
    let nodes = Nodes::supplied(&objects(&[node])).unwrap().unwrap();
    let [node] = nodes.objects() else { panic!("{nodes:?}") };
    assert_eq!(
        (&node["status"]["capacity"]["cpu"], &node["status"]["allocatable"]["cpu"]),
        (&json!("2"), &json!("2"))
    );
    assert!(node["status"]["allocatable"]["pods"].is_string() && node["metadata"]["uid"].is_null());
    assert_eq!(label(node, HOSTNAME), Some("a"));
}

#[test]
fn a_node_is_added_only_for_a_pod_that_it_helps() {
    let first = Nodes::on_demand().objects().to_vec();
    let gpu = pod(json!({"nodeSelector": {"pool": "gpu"}}));
    let new = added(&[gpu.clone(), gpu.clone()], &first);
    assert_eq!((new.len(), values_of(&new, "pool")), (1, ["gpu"].into()));
    assert_eq!(added(&[gpu], &[first.clone(), new].concat()), [Value::Null; 0]);
    assert_eq!(added(&[pod(apart_by(ZONE)), pod(apart_by(ZONE))], &first).len(), 2);
    let without_os = json!([{"matchExpressions": [{"key": "kubernetes.io/os", "operator": "DoesNotExist"}]}]);
    assert_eq!(added(&[pod(with_terms(&without_os))], &first), [Value::Null; 0]);
}

#[test]
fn an_autoscaler_is_known_by_its_objects_and_not_by_an_annotation_of_a_pod() {
    let found = |value: Value| node_autoscaler(&objects(&[value]));
    let pool = json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "a"}});
    assert_eq!(found(pool), Some("Karpenter"));
    let running = |image: &str| {
        let mut deployment = workload("Deployment", 1, json!({"containers": [{"image": image}]}));
        deployment["metadata"]["annotations"] =
            json!({"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"});
        found(deployment)
    };
    assert_eq!(running("example.com/autoscaling/cluster-autoscaler:v1"), Some("cluster-autoscaler"));
    assert_eq!(running("shop"), None);
}

fn terms() -> impl Strategy<Value = Value> {
    let keys = prop::sample::select(vec!["pool", "size", ZONE, HOSTNAME, "kubernetes.io/arch", "not a key"]);
    let operators = prop::sample::select(vec!["In", "NotIn", "Exists", "Gt", "Lt", "Unknown"]);
    let values = prop::collection::vec(prop::sample::select(vec!["a", "b", "3", "9", "", "é"]), 0..3);
    let expression = (keys, operators, values)
        .prop_map(|(key, operator, values)| json!({"key": key, "operator": operator, "values": values}));
    prop::collection::vec(expression, 1..3).prop_map(|expressions| json!([{"matchExpressions": expressions}]))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(19), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_term_that_can_be_met_gets_a_node(all in prop::collection::vec(terms(), 1..5)) {
        let pods: Vec<_> = all.iter().map(|terms| pod(with_terms(terms))).collect();
        let first = Nodes::on_demand().objects().to_vec();
        let made = made_for(&pods);
        for requirements in all.iter().flat_map(Requirements::of_terms) {
            prop_assert!(made.iter().any(|node| requirements.are_met_by(node)), "{requirements:?}");
        }
        // Adding Nodes comes to an end.
        let grown = [added(&pods, &first), first].concat();
        prop_assert_eq!(added(&pods, &grown), [Value::Null; 0]);
    }
}
