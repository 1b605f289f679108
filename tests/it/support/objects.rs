//! Small objects as one line of YAML each. In a `stream`, the nth object is on line 2n.

pub fn stream(documents: &[&str]) -> String {
    documents.iter().map(|document| format!("---\n{document}\n")).collect()
}

pub fn config_map(name: &str) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}")
}

/// `spec` and `pod` are entries to add to the spec of the workload and of its Pods, such as `replicas: 2,`.
pub fn workload(kind: &str, name: &str, spec: &str, pod: &str) -> String {
    format!(
        "{{apiVersion: apps/v1, kind: {kind}, metadata: {{name: {name}}}, spec: {{{spec} \
         selector: {{matchLabels: {{app: a}}}}, template: {{metadata: {{labels: {{app: a}}}}, \
         spec: {{{pod} containers: [{{name: main, image: shop, resources: {{requests: {{cpu: 400m}}}}}}]}}}}}}}}"
    )
}

pub fn service(name: &str, spec: &str) -> String {
    format!("{{apiVersion: v1, kind: Service, metadata: {{name: {name}}}, spec: {{{spec}}}}}")
}

/// A CRD for `kind` in example.com whose `spec.size` is at most `maximum`.
pub fn crd(kind: &str, maximum: u32) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: {plural}.example.com}}, \
         spec: {{group: example.com, scope: Namespaced, names: {{kind: {kind}, plural: {plural}}}, \
         versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, properties: \
         {{spec: {{type: object, properties: {{size: {{type: integer, maximum: {maximum}}}}}}}}}}}}}}}]}}}}"
    )
}

pub fn custom(kind: &str, name: &str, spec: &str) -> String {
    format!("{{apiVersion: example.com/v1, kind: {kind}, metadata: {{name: {name}}}, spec: {{{spec}}}}}")
}

/// A policy and its binding, which deny whatever `expression` is false for.
pub fn policy(resource: &str, expression: &str, spec: &str, binding: &str) -> String {
    let head = "apiVersion: admissionregistration.k8s.io/v1, metadata: {name: rule}";
    format!(
        "{{{head}, kind: ValidatingAdmissionPolicy, spec: {{{spec} validations: [{{expression: \"{expression}\", message: against policy}}], \
         matchConstraints: {{resourceRules: [{{apiGroups: ['*'], apiVersions: ['*'], operations: [CREATE, UPDATE], resources: ['{resource}']}}]}}}}}}\n\
         ---\n{{{head}, kind: ValidatingAdmissionPolicyBinding, spec: {{{binding} policyName: rule, validationActions: [Deny]}}}}"
    )
}
