//! Kyverno's objects, in YAML's flow style.

use crate::support::objects::workload;

/// A ClusterPolicy with the one rule `check`. `filter` is what it matches, and `body` is the rest of the rule.
pub fn classic(name: &str, filter: &str, body: &str) -> String {
    format!(
        "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {{name: {name}}}\n\
         spec: {{background: false, rules: [{{name: check, match: {{any: [{{resources: {{{filter}}}}}]}}, {body}}}]}}\n"
    )
}

/// It refuses an object that lacks the label.
pub fn needs_label(label: &str, filter: &str, action: &str) -> String {
    let pattern = format!("{{metadata: {{labels: {{{label}: '?*'}}}}}}");
    classic(
        label,
        filter,
        &format!("validate: {{failureAction: {action}, message: no {label}, pattern: {pattern}}}"),
    )
}

/// A ValidatingPolicy or a MutatingPolicy for a resource of the core group. `body` is the rest of its `spec`.
pub fn in_cel(kind: &str, name: &str, resource: &str, body: &str) -> String {
    let rule = format!(
        "{{apiGroups: [''], apiVersions: [v1], resources: [{resource}], operations: [CREATE, UPDATE]}}"
    );
    format!(
        "apiVersion: policies.kyverno.io/v1\nkind: {kind}\nmetadata: {{name: {name}}}\n\
         spec: {{matchConstraints: {{resourceRules: [{rule}]}}, {body}}}\n"
    )
}

/// It refuses what `expression` is false for, with its own name as the message.
pub fn validating(name: &str, resource: &str, expression: &str) -> String {
    let body = format!("validations: [{{expression: \"{expression}\", message: {name}}}]");
    in_cel("ValidatingPolicy", name, resource, &body)
}

/// An object of the core group. `metadata` has at least its name.
pub fn object(kind: &str, metadata: &str, fields: &str) -> String {
    format!("apiVersion: v1\nkind: {kind}\nmetadata: {{{metadata}}}\n{fields}\n")
}

/// Its Pods have its name as their label `app`.
pub fn deployment(name: &str, pod: &str) -> String {
    workload("Deployment", name, "", pod).replace("app: a}", &format!("app: {name}}}")) + "\n"
}

pub fn stream(documents: &[String]) -> String {
    documents.join("---\n")
}
