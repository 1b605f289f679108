//! Templates and constraints that are at fault themselves, or cannot be evaluated.

use serde_json::json;

use super::fixtures::*;
use crate::support::{Outcome, Project, assert_findings, use_launchers};

#[test]
fn each_faulty_policy_is_named_and_the_others_still_run() {
    let project = Project::new();
    let mut bad_schema = rego("BadSchema", NEEDS_LABEL);
    bad_schema["spec"]["crd"]["spec"]["validation"]["openAPIV3Schema"]["properties"]["label"] = json!({});
    let conflict =
        "x = 1 { true }\nx = 2 { input.review.name == \"second\" }\nviolation[{\"msg\": \"\"}] { x == 3 }";
    let mut objects = [
        policy("Label", "ServiceAccount", NEEDS_LABEL),
        policy("Syntax", "ConfigMap", "violation[{"),
        policy("External", "ConfigMap", r#"violation[{"msg": external_data({})}] { true }"#),
        policy("Inventory", "ConfigMap", r#"violation[{"msg": "a"}] { data.inventory.cluster }"#),
        policy("Conflict", "ConfigMap", conflict),
    ]
    .concat();
    objects.extend([
        rego("Unused", r#"violation[{"msg": unbound}] { true }"#),
        cel("BadCel", json!([{"expression": "true"}, {"expression": "nothing == 1"}])),
        bad_schema,
        constraint("Label", "typed", "Pod", json!({"parameters": {"label": 1}})),
        constraint("Label", "misspelt", "Pod", json!({"parameters": {"lable": "a"}})),
        constraint("Label", "action", "Pod", json!({"enforcementAction": "block"})),
        constraint("Elsewhere", "orphan", "Pod", json!({})),
        object("ConfigMap", "first", json!({})),
        object("ConfigMap", "second", json!({})),
        object("ServiceAccount", "account", json!({})),
    ]);
    write(&project, "new.yaml", &objects);
    assert_findings(
        &project.check("new.yaml").exits(1),
        &[
            "error policy account -: Label all: lacks owner",
            "error policy syntax spec.targets[0].rego: Gatekeeper cannot use ConstraintTemplate syntax: line 2",
            "note not-checked all -: Syntax all was not evaluated: its ConstraintTemplate cannot be used",
            "note not-checked all -: External all was not evaluated: it calls external_data",
            "note not-checked all -: Inventory all was not evaluated: it reads data.inventory, and no Config",
            "error policy second -: Conflict all: line 3 of its Rego: complete rules must not produce multiple outputs",
            "error policy unused spec.targets[0].rego: Gatekeeper cannot use ConstraintTemplate unused: line 2",
            "error policy badcel spec.targets[0].code[0].source.validations[1].expression: Gatekeeper cannot use",
            "error policy badschema spec.crd.spec.validation: Gatekeeper cannot make a CRD",
            "error server typed spec.parameters.label",
            "error server misspelt spec.parameters.lable",
            "error policy action spec.enforcementAction: Gatekeeper cannot use Label action",
            "note not-checked orphan -: skipped 1 document: no ConstraintTemplate defines Elsewhere",
            "note not-checked orphan -: Elsewhere orphan was not evaluated: its ConstraintTemplate was not supplied",
        ],
    );
}

#[test]
fn without_opa_rego_is_not_checked_and_says_how_to_get_it() {
    let project = Project::new();
    write(&project, "with.yaml", &policy("Label", "ConfigMap", NEEDS_LABEL));
    write(&project, "new.yaml", &[object("ConfigMap", "a", json!({}))]);
    let mut command = project.dryrun("--format json new.yaml --with with.yaml");
    let outcome = Outcome::of(use_launchers(&mut command).env("PATH", project.temp())).exits(0);
    assert_findings(&outcome, &["note not-checked - -: Label all was not evaluated: opa is not on PATH"]);
}
