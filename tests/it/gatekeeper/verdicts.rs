//! What constraints say about objects.

use serde_json::{Value, json};

use super::fixtures::*;
use crate::support::{Project, assert_findings};

fn deployment(name: &str, image: &str) -> Value {
    let (labels, containers) = (json!({"app": name}), json!([{"name": "main", "image": image}]));
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": {"containers": containers}}},
    })
}

#[test]
fn actions_matching_and_exemptions_decide_who_is_refused() {
    let project = Project::new();
    let scoped = |point: &str| {
        let actions = json!([{"action": "deny", "enforcementPoints": [{"name": point}]}]);
        json!({"enforcementAction": "scoped", "scopedEnforcementActions": actions})
    };
    let named = |name: &str, mut spec: Value| {
        spec["match"]["name"] = name.into();
        constraint("Label", name, "ConfigMap", spec)
    };
    let in_production = json!({"match": {"namespaceSelector": {"matchLabels": {"tier": "prod"}}}});
    let mutator = json!({
        "apiVersion": "mutations.gatekeeper.sh/v1", "kind": "AssignMetadata", "metadata": {"name": "owner"},
        "spec": {"match": {"name": "repaired"}, "location": "metadata.labels.owner", "parameters": {"assign": {"value": "a"}}},
    });
    let cluster = [
        rego("Label", NEEDS_LABEL),
        named("deny", json!({})),
        named("warn", json!({"enforcementAction": "warn"})),
        named("dryrun", json!({"enforcementAction": "dryrun"})),
        named("webhook", scoped("validation.gatekeeper.sh")),
        named("audit", scoped("audit.gatekeeper.sh")),
        named("repaired", json!({})),
        constraint("Label", "prod", "ServiceAccount", in_production),
        config(&[], "lab-*"),
        namespace("shop", json!({"tier": "prod"})),
        namespace("test", json!({})),
        namespace("ignored", json!({"admission.gatekeeper.sh/ignore": "yes"})),
    ];
    write(&project, "with.yaml", &cluster);
    let maps = "deny warn dryrun webhook audit repaired lab-1/deny ignored/deny gatekeeper-system/deny";
    let mut objects: Vec<_> = maps.split(' ').map(|name| object("ConfigMap", name, json!({}))).collect();
    objects.extend(["shop/a", "test/b", "other/c"].map(|name| object("ServiceAccount", name, json!({}))));
    objects.extend([
        object("ServiceAccount", "shop/d", json!({"metadata": {"labels": {"owner": "a"}}})),
        mutator,
    ]);
    write(&project, "new.yaml", &objects);
    assert_findings(
        &project.check("new.yaml --with with.yaml").exits(1),
        &[
            "error policy deny -: Label deny: lacks owner",
            "warning policy warn -: Label warn: lacks owner",
            "warning policy dryrun -: Label dryrun: lacks owner",
            "error policy webhook -: Label webhook: lacks owner",
            "note not-checked repaired -: Label repaired was not evaluated: it would refuse the object as written, but AssignMetadata owner",
            "error policy a -: Label prod: lacks owner",
            "note not-checked c -: Label prod was not evaluated: the Namespace other was not supplied",
            "note not-checked owner -: AssignMetadata owner was not evaluated",
        ],
    );
}

#[test]
fn both_engines_see_pods_defaults_old_objects_and_the_user() {
    let project = Project::new();
    let pinned = json!({"engine": "Rego", "source": {
        "version": "v1",
        "libs": ["package lib.images\nis_loose(container) if container.imagePullPolicy == \"Always\""],
        "rego": r#"package same
import data.lib.images
violation contains {"msg": sprintf("container %v has the image %v", [c.name, c.image])} if {
  some c in input.review.object.spec.containers
  images.is_loose(c)
}"#,
    }});
    let frozen = r#"violation[{"msg": sprintf("%v by %v", [input.review.operation, input.review.userInfo.username])}] {
  input.review.oldObject.data != input.review.object.data
}"#;
    let pinned_in_cel = json!([
        {"expression": "variables.anyObject.spec.containers.all(c, c.imagePullPolicy != 'Always')", "message": "loose"},
        {"expression": "variables.params.label in object.metadata.labels || object.metadata.labels.app == 'good'",
         "messageExpression": "'lacks ' + variables.params.label"},
    ]);
    let frozen_in_cel = json!([{
        "expression": "oldObject == null || oldObject.data == object.data",
        "messageExpression": "request.operation + ' by ' + request.userInfo.username",
    }]);
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "jo"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "User", "name": "jo"}],
    });
    let mut cluster = vec![
        template("Pinned", json!({"code": [pinned]})),
        constraint("Pinned", "all", "Pod", json!({})),
        cel("CelPinned", pinned_in_cel),
        constraint("CelPinned", "all", "Pod", json!({})),
        cel("CelFrozen", frozen_in_cel),
        constraint("CelFrozen", "all", "ConfigMap", json!({})),
        cel("CelError", json!([{"expression": "object.data.absent == 'a'"}])),
        constraint("CelError", "all", "ConfigMap", json!({"match": {"name": "created"}})),
        binding,
    ];
    cluster.extend(policy("Frozen", "ConfigMap", frozen));
    write(&project, "with.yaml", &cluster);
    let map = |name, value: &str| object("ConfigMap", name, json!({"data": {"key": value}}));
    write(&project, "base.yaml", &[map("edited", "old"), map("kept", "old")]);
    let workloads = [deployment("good", "shop:1"), deployment("bad", "shop:latest")];
    write(
        &project,
        "new.yaml",
        &[[map("edited", "new"), map("kept", "old"), map("created", "new")].as_slice(), &workloads].concat(),
    );
    assert_findings(
        &project.check("new.yaml --with with.yaml --base base.yaml --as jo").exits(1),
        &[
            "error policy edited -: Frozen all: UPDATE by jo",
            "error policy edited -: CelFrozen all: UPDATE by jo",
            "error policy created data: CelError all: expression 'object.data.absent == 'a'' resulted in error: no such key",
            "error policy bad spec.template.spec.containers[0].image: its Pods would be refused: Pinned all: container main",
            "error policy bad spec.template: its Pods would be refused: CelPinned all: loose",
            "error policy bad spec.template: its Pods would be refused: CelPinned all: lacks owner",
        ],
    );
}

#[test]
fn the_inventory_holds_what_is_synced_and_expansion_makes_objects() {
    let project = Project::new();
    let unique = r#"violation[{"msg": sprintf("taken in %v", [namespace])}] {
  data.inventory.namespace[namespace].v1[input.review.kind.kind][input.review.name]
  namespace != input.review.namespace
}"#;
    let needs_node = r#"violation[{"msg": "no node"}] { not data.inventory.cluster.v1.Node }"#;
    let expansion = json!({
        "apiVersion": "expansion.gatekeeper.sh/v1alpha1", "kind": "ExpansionTemplate", "metadata": {"name": "pods"},
        "spec": {
            "applyTo": [{"groups": ["apps"], "versions": ["v1"], "kinds": ["Deployment"]}], "enforcementAction": "warn",
            "templateSource": "spec.template", "generatedGVK": {"version": "v1", "kind": "Pod"},
        },
    });
    let mut cluster = [policy("Unique", "*", unique), policy("Nodes", "LimitRange", needs_node)].concat();
    cluster.extend([
        rego("Label", NEEDS_LABEL),
        constraint("Label", "generated", "Pod", json!({"match": {"source": "Generated"}})),
        config(&["ConfigMap", "Node"], "lab"),
        object("ConfigMap", "other/taken", json!({})),
        object("ConfigMap", "lab/excluded", json!({})),
        object("ServiceAccount", "other/unsynced", json!({})),
    ]);
    write(&project, "with.yaml", &cluster);
    let objects = [
        ("ConfigMap", "taken"),
        ("ConfigMap", "excluded"),
        ("ServiceAccount", "unsynced"),
        ("LimitRange", "limits"),
    ];
    let objects = objects.map(|(kind, name)| object(kind, name, json!({})));
    write(&project, "new.yaml", &[objects.as_slice(), &[expansion, deployment("web", "shop:1")]].concat());
    assert_findings(
        &project.check("new.yaml --with with.yaml").exits(1),
        &[
            "error policy taken -: Unique all: taken in other",
            "note not-checked limits -: Nodes all was not evaluated: it looks for a Node in data.inventory",
            "warning policy web spec.template: its Pods: Label generated: lacks owner",
        ],
    );
}
