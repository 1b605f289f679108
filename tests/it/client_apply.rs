//! Compares our three-way patch with the real `kubectl apply`, on generated pairs of old and new objects.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::support::objects::crd;
use crate::support::{Outcome, Project};

const PAIRS: usize = 30;

/// A list, in any order, with at most one variant from each list in `choices`.
fn some(choices: Value) -> impl Strategy<Value = Value> {
    let choices = choices
        .as_array()
        .unwrap()
        .iter()
        .map(|variants| prop::sample::select(variants.as_array().unwrap().clone()));
    choices
        .collect::<Vec<_>>()
        .prop_flat_map(|picked| subsequence(picked.clone(), 0..=picked.len()).prop_shuffle())
        .prop_map(Value::from)
}

/// The entries of some of the maps, as one map.
fn merged(choices: Value) -> impl Strategy<Value = Value> {
    some(choices).prop_map(|maps| {
        maps.as_array().unwrap().iter().flat_map(|map| map.as_object().unwrap().clone()).collect()
    })
}

fn objects() -> impl Strategy<Value = [Value; 3]> {
    let labels = || merged(json!([[{"a": "1"}, {"a": "2"}, {"a": null}], [{"b": "1"}]]));
    let env = some(
        json!([[{"name": "A", "value": "1"}, {"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}], [{"name": "B"}], [{"name": "C", "value": "3"}]]),
    );
    let ports = some(
        json!([[{"containerPort": 1}, {"containerPort": 1, "name": "one"}], [{"containerPort": 2}, {"containerPort": 2, "protocol": "UDP"}]]),
    );
    let volumes = some(
        json!([[{"name": "v"}, {"name": "v", "configMap": {"name": "c"}}, {"name": "v", "secret": {"secretName": "s"}}], [{"name": "w", "emptyDir": {}}]]),
    );
    let container = merged(json!([
        [{"args": ["a", "b"]}, {"args": ["b"]}, {"args": null}],
        [{"livenessProbe": {"httpGet": {"port": 1}}}, {"livenessProbe": {"exec": {"command": ["a"]}}}],
        [{"resources": {"limits": {"cpu": 1}}}, {"resources": {}}],
    ]));
    let spec = merged(
        json!([[{"replicas": 2}, {"replicas": null}], [{"strategy": {"type": "Recreate"}}, {"strategy": {"rollingUpdate": {"maxSurge": 2}}}, {"strategy": {}}]]),
    );
    let finalizers = some(json!([["example.com/a"], ["example.com/b"], ["example.com/c"]]));
    let sidecars = some(
        json!([[{"name": "x", "image": "1"}, {"name": "x", "image": "2"}], [{"name": "y", "image": "1"}]]),
    );
    let budget = merged(
        json!([[{"selector": {"matchLabels": {"a": "1"}}}, {"selector": {"matchLabels": {"b": "1"}}}], [{"minAvailable": 1}, {"maxUnavailable": 1}]]),
    );
    (labels(), labels(), env, ports, volumes, container, spec, finalizers, sidecars, budget).prop_map(
        |(labels, nested, env, ports, volumes, mut container, mut spec, finalizers, mut containers, budget)| {
            let custom = json!({"apiVersion": "example.com/v1", "kind": "Shelf", "metadata": {}, "spec": {"list": env, "map": nested}});
            (container["name"], container["image"], container["env"], container["ports"]) = (json!("main"), json!("1"), env, ports);
            containers.as_array_mut().unwrap().push(container);
            spec["selector"] = json!({"matchLabels": {"app": "a"}});
            spec["template"] = json!({"metadata": {"labels": {"app": "a"}}, "spec": {"containers": containers, "volumes": volumes}});
            let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"labels": labels, "finalizers": finalizers}, "spec": spec});
            [deployment, custom, json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {}, "spec": budget})]
        },
    )
}

fn compared_fields(list: &str) -> Vec<Value> {
    let objects = serde_json::from_str::<Value>(list).unwrap()["items"].take();
    let compared_fields = |object: &Value| {
        let metadata = &object["metadata"];
        // Finalizers are a set, and kubectl does not always keep their order.
        let finalizers: BTreeSet<_> =
            metadata["finalizers"].as_array().into_iter().flatten().map(Value::as_str).collect();
        json!([object["kind"], metadata["name"], metadata["labels"], finalizers, object["spec"]])
    };
    objects.as_array().unwrap().iter().map(compared_fields).collect()
}

#[test]
fn an_update_gives_what_kubectl_apply_gives() {
    let mut runner = TestRunner::deterministic();
    let mut generate = || {
        let mut items = Vec::new();
        for number in 0..PAIRS {
            for mut object in objects().new_tree(&mut runner).unwrap().current() {
                object["metadata"]["name"] = format!("n{number}").into();
                items.push(object);
            }
        }
        items.iter().map(Value::to_string).collect::<Vec<_>>().join("\n")
    };
    let open = crd("Shelf", 5)
        .replace("spec: {type: object,", "spec: {type: object, x-kubernetes-preserve-unknown-fields: true,");
    let project =
        Project::with(&[("base.json", &generate()), ("new.json", &generate()), ("crd.yaml", &open)]);

    project.run("new.json --base base.json --with crd.yaml --apply client --defaulted ours.json").exits(0);
    let script =
        "kubectl apply -f base.json >&2 && kubectl apply -f new.json >&2 && kubectl get -f new.json -o json";
    let kubectl = Outcome::of(project.dryrun("exec --with crd.yaml -- sh -c").arg(script)).exits(0);
    let (ours, theirs) = (compared_fields(&project.read("ours.json")), compared_fields(&kubectl.stdout));
    assert_eq!((ours.len(), theirs.len()), (PAIRS * 3, PAIRS * 3));
    for (ours, theirs) in ours.iter().zip(&theirs) {
        assert!(ours == theirs, "ours   {ours}\ntheirs {theirs}");
    }
}
