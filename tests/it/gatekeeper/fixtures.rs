//! Gatekeeper's objects.

use serde_json::{Value, json};

use crate::support::Project;

/// Refuses an object that lacks the label of the parameter `label`.
pub const NEEDS_LABEL: &str = r#"violation[{"msg": msg}] {
  not input.review.object.metadata.labels[input.parameters.label]
  msg := sprintf("lacks %v", [input.parameters.label])
}"#;

/// `target` has the code. The one parameter is the string `label`.
pub fn template(kind: &str, mut target: Value) -> Value {
    target["target"] = "admission.k8s.gatekeeper.sh".into();
    let schema = json!({"type": "object", "properties": {"label": {"type": "string", "default": "owner"}}});
    json!({
        "apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate", "metadata": {"name": kind.to_lowercase()},
        "spec": {"crd": {"spec": {"names": {"kind": kind}, "validation": {"openAPIV3Schema": schema}}}, "targets": [target]},
    })
}

pub fn rego(kind: &str, rules: &str) -> Value {
    template(kind, json!({"rego": format!("package same\n{rules}")}))
}

pub fn cel(kind: &str, validations: Value) -> Value {
    template(
        kind,
        json!({"code": [{"engine": "K8sNativeValidation", "source": {"validations": validations}}]}),
    )
}

/// It matches the objects of the kind `matched`. `spec` may add to that.
pub fn constraint(kind: &str, name: &str, matched: &str, mut spec: Value) -> Value {
    spec["match"]["kinds"] = json!([{"kinds": [matched]}]);
    spec["parameters"] = spec.get("parameters").cloned().unwrap_or(json!({}));
    json!({"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// A template in Rego, and its one constraint, which is named `all`.
pub fn policy(kind: &str, matched: &str, rules: &str) -> [Value; 2] {
    [rego(kind, rules), constraint(kind, "all", matched, json!({}))]
}

/// It syncs these kinds of the core group, and exempts the namespace `excluded`.
pub fn config(kinds: &[&str], excluded: &str) -> Value {
    let synced: Value =
        kinds.iter().map(|kind| json!({"group": "", "version": "v1", "kind": kind})).collect();
    json!({
        "apiVersion": "config.gatekeeper.sh/v1alpha1", "kind": "Config",
        "metadata": {"namespace": "gatekeeper-system", "name": "config"},
        "spec": {"sync": {"syncOnly": synced}, "match": [{"excludedNamespaces": [excluded], "processes": ["*"]}]},
    })
}

/// An object of the core group. `name` may start with `NAMESPACE/`.
pub fn object(kind: &str, name: &str, mut fields: Value) -> Value {
    (fields["apiVersion"], fields["kind"]) = ("v1".into(), kind.into());
    if let Some((namespace, _)) = name.split_once('/') {
        fields["metadata"]["namespace"] = namespace.into();
    }
    fields["metadata"]["name"] = name.rsplit('/').next().into();
    fields
}

pub fn namespace(name: &str, labels: Value) -> Value {
    object("Namespace", name, json!({"metadata": {"labels": labels}}))
}

pub fn write(project: &Project, file: &str, objects: &[Value]) {
    project.write(file, objects.iter().map(|object| format!("---\n{object:#}\n")).collect::<String>());
}
