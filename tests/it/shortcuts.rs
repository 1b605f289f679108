//! A server that leaves things out answers as a whole one does.

use crate::support::Project;
use crate::support::objects::{custom, stream, workload};

/// The findings and objects of a run, with and without a policy. One that denies nothing rules out every shortcut.
fn assert_same(project: &Project, words: &str) -> Vec<String> {
    project.write("policy.yaml", crate::support::objects::policy("nothing", "true", "", ""));
    let [short, whole] = ["", "--with policy.yaml"].map(|more| {
        let outcome = project.check(&format!("{words} {more} --defaulted out.json")).exits(1);
        (outcome.json(), project.read("out.json"), outcome.documents("verdict"))
    });
    assert_eq!(short, whole);
    short.2
}

#[test]
fn a_pruned_crd_keeps_every_rule_that_can_run() {
    let rule = |rule: &str| format!("x-kubernetes-validations: [{{rule: \"{rule}\"}}]");
    let number = |check: &str| format!("{{type: integer, {}}}", rule(check));
    let (small, positive) = (number("self < 5"), number("self > 0"));
    let spec = format!(
        "{{type: object, {}, properties: {{\
           named: {{type: object, properties: {{on-shelf: {{type: boolean}}, inner: {{type: object, properties: {{n: {small}}}}}}}}},\
           defaulted: {{type: object, default: {{}}, properties: {{n: {{type: integer, default: 3}}}}}},\
           list: {{type: array, maxItems: 9, items: {{type: object, properties: {{a: {small}, b: {positive}}}}}}},\
           map: {{type: object, maxProperties: 9, additionalProperties: {{type: object, properties: {{a: {small}}}}}}},\
           size: {{type: integer}}, unused: {{type: object, properties: {{a: {small}}}}}}}}}",
        rule(
            "has(self.named) && has(self.named.inner) ? self.named.inner.n > 0 : !has(self.size) || self.size != self.defaulted.n"
        )
    );
    let crd = crate::support::objects::crd("Shelf", 5);
    let crd = crd
        .replace("{type: object, properties: {size: {type: integer, maximum: 5}}}", &spec)
        .replace("{n:", "{'n':");
    let specs = ["size: 1", "size: 3", "list: [{a: 1}, {b: 0}]", "map: {key: {a: 9}}", "unuse: {}"];
    let shelves: Vec<_> =
        specs.iter().zip(0..).map(|(spec, name)| custom("Shelf", &format!("s{name}"), spec)).collect();
    let project = Project::with(&[("crd.yaml", &crd), ("a.yaml", &shelves.join("\n---\n"))]);
    let verdicts = assert_same(&project, "a.yaml --with crd.yaml");
    assert_eq!(verdicts, ["accepted", "rejected", "rejected", "rejected", "rejected"]);

    // Nor does it hide a fault of the CRD in a part that nothing uses.
    project.write("crd.yaml", crd.replace("self > 0", "self >"));
    project.write("a.yaml", &shelves[0]);
    assert_eq!(assert_same(&project, "a.yaml --with crd.yaml"), ["rejected"]);
}

#[test]
fn the_plugins_that_an_input_needs_stay_on() {
    let claims = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 9Gi}}}}],";
    let project = Project::with(&[(
        "a.yaml",
        &stream(&[
            "{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 1Gi}}]}}",
            &workload("StatefulSet", "s", claims, ""),
            "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p}, spec: {podSelector: {}}}",
        ]),
    )]);
    assert_eq!(assert_same(&project, "a.yaml --kubernetes 1.32"), ["accepted", "rejected", "accepted"]);
}

#[test]
fn a_default_of_one_version_reaches_the_rules_of_another() {
    let version = |name: &str, field: &str| {
        format!(
            "{{name: {name}, served: true, storage: {}, schema: {{openAPIV3Schema: {{type: object, properties: \
             {{spec: {{type: object, properties: {{options: {{type: object, {field}}}}}}}}}}}}}}}",
            name == "v1"
        )
    };
    let crd = crate::support::objects::crd("Shelf", 5);
    let versions =
        [version("v1", "default: {}"), version("v2", "properties: {a: {type: integer, default: 1}}")];
    let crd = format!("{}versions: [{}]}}}}", crd.split_once("versions:").unwrap().0, versions.join(","));
    let shelves = stream(&[&custom("Shelf", "a", "").replace("/v1", "/v2"), &custom("Shelf", "B", "")]);
    assert_same(&Project::with(&[("crd.yaml", &crd), ("a.yaml", &shelves)]), "a.yaml --with crd.yaml");
}
