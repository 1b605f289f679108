//! Writes the CRD that Gatekeeper makes from a ConstraintTemplate, and those of Gatekeeper's own kinds.

use serde_json::{Value, json};

use super::kinds::GatekeeperKind;
use super::parameter_schema;
use super::template::constraint_kind;
use crate::manifest::{CONSTRAINT_GROUP, Object, text};

/// <https://github.com/open-policy-agent/frameworks/tree/master/constraint/pkg/client/crds>
pub(super) fn of_constraints(template: &Value) -> Value {
    let (kind, mut spec) = (constraint_kind(template), constraint_spec(template));
    spec["properties"]["match"] = match_schema();
    let plural = kind.to_lowercase();
    let mut names = json!({"kind": kind, "plural": plural, "categories": ["constraint", "constraints"]});
    if let Some(short_names) = template["spec"]["crd"]["spec"]["names"].get("shortNames") {
        names["shortNames"] = short_names.clone();
    }
    let metadata = object(json!({"name": {"type": "string", "maxLength": 63}}));
    let root = object(json!({"metadata": metadata, "spec": spec, "status": anything()}));
    let mut crd = crd(CONSTRAINT_GROUP, names, "Cluster", &["v1beta1", "v1alpha1"], &root);
    crd["metadata"]["labels"] = json!({"gatekeeper.sh/constraint": "yes"});
    crd
}

/// The schema of a constraint's `spec`, but for `match`.
pub(super) fn constraint_spec(template: &Value) -> Value {
    let scoped =
        object(json!({"action": string(), "enforcementPoints": list(object(json!({"name": string()})))}));
    let action = json!({"type": "string", "default": "deny"});
    let mut spec = object(json!({"enforcementAction": action, "scopedEnforcementActions": list(scoped)}));
    if let Some(parameters) = parameter_schema::of(template) {
        spec["properties"]["parameters"] = parameters;
    }
    spec
}

/// <https://github.com/open-policy-agent/gatekeeper/blob/master/pkg/mutation/match/match_types.go>
fn match_schema() -> Value {
    let mut requirement = object(json!({"key": string(), "operator": string(), "values": list(string())}));
    requirement["required"] = json!(["key", "operator"]);
    let labels = json!({"type": "object", "additionalProperties": string()});
    let mut selector = object(json!({"matchLabels": labels, "matchExpressions": list(requirement)}));
    selector["x-kubernetes-map-type"] = "atomic".into();
    object(json!({
        "kinds": list(object(json!({"apiGroups": list(string()), "kinds": list(string())}))),
        "scope": string(),
        "name": wildcard(),
        "namespaces": list(wildcard()),
        "excludedNamespaces": list(wildcard()),
        "labelSelector": selector,
        "namespaceSelector": selector,
        "source": {"type": "string", "enum": ["All", "Generated", "Original"]},
    }))
}

/// The CRD of one of Gatekeeper's own kinds: <https://github.com/open-policy-agent/gatekeeper/tree/master/apis>
pub(super) fn of_own_kind(example: &Object) -> Option<Value> {
    let gvk = || object(json!({"group": string(), "version": string(), "kind": string()}));
    let names = list(string());
    let mut apply_to = list(object(json!({"groups": names, "versions": names, "kinds": names})));
    let (kind, own) = (example.kind.as_str(), GatekeeperKind::of(example)?);
    let (ending, versions, spec): (_, &[_], _) = match own {
        GatekeeperKind::Template => ("s", &["v1", "v1beta1", "v1alpha1"], template_spec()),
        GatekeeperKind::Config => {
            let exemption = object(json!({"excludedNamespaces": list(wildcard()), "processes": names}));
            let sync = object(json!({"syncOnly": list(gvk())}));
            let spec = json!({"match": list(exemption), "sync": sync, "validation": anything(), "readiness": anything()});
            ("s", &["v1alpha1"], spec)
        }
        GatekeeperKind::SyncSet => ("s", &["v1alpha1"], json!({"gvks": list(gvk())})),
        GatekeeperKind::ExpansionTemplate => {
            let spec = json!({"applyTo": apply_to, "templateSource": string(), "generatedGVK": gvk(), "enforcementAction": string()});
            ("", &["v1alpha1", "v1beta1"], spec)
        }
        GatekeeperKind::Mutator => {
            let mut spec = json!({"match": match_schema(), "location": string(), "parameters": anything()});
            if kind != "AssignMetadata" {
                apply_to["items"]["properties"]["operations"] = names;
                spec["applyTo"] = apply_to;
            }
            ("", if kind == "AssignImage" { &["v1alpha1"] } else { &["v1", "v1beta1", "v1alpha1"] }, spec)
        }
        GatekeeperKind::Constraint => return None,
    };
    let scope = if own == GatekeeperKind::Config { "Namespaced" } else { "Cluster" };
    let names = json!({"kind": kind, "plural": kind.to_lowercase() + ending});
    let root = object(json!({"spec": object(spec), "status": anything()}));
    Some(crd(&example.group_kind().group, names, scope, versions, &root))
}

fn template_spec() -> Value {
    let mut code = object(json!({"engine": string(), "source": anything()}));
    code["required"] = json!(["engine", "source"]);
    let operation = json!({"type": "string", "enum": ["CREATE", "UPDATE", "DELETE", "CONNECT", "*"]});
    let target = json!({
        "target": string(), "rego": string(), "libs": list(string()), "code": list(code), "operations": list(operation),
    });
    let names = object(json!({"kind": string(), "shortNames": list(string())}));
    let validation = object(json!({"legacySchema": {"type": "boolean"}, "openAPIV3Schema": anything()}));
    let crd = object(json!({"spec": object(json!({"names": names, "validation": validation}))}));
    json!({"crd": crd, "targets": list(object(target))})
}

/// The first of `versions` is the stored one.
fn crd(group: &str, names: Value, scope: &str, versions: &[&str], schema: &Value) -> Value {
    let name = format!("{}.{group}", text(&names["plural"]));
    let versions = versions.iter().enumerate().map(|(index, name)| {
        let (schema, subresources) = (json!({"openAPIV3Schema": schema}), json!({"status": {}}));
        json!({"name": name, "served": true, "storage": index == 0, "schema": schema, "subresources": subresources})
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": name},
        "spec": {"group": group, "scope": scope, "names": names, "versions": versions.collect::<Value>()},
    })
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn string() -> Value {
    json!({"type": "string"})
}

fn wildcard() -> Value {
    json!({"type": "string", "pattern": r"^\*?[-:a-z0-9]*\*?$"})
}

fn anything() -> Value {
    json!({"x-kubernetes-preserve-unknown-fields": true})
}
