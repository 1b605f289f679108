//! Reads a ConstraintTemplate, and refuses what Gatekeeper refuses before it compiles the code.
//!
//! <https://github.com/open-policy-agent/frameworks/blob/master/constraint/pkg/client/client.go>

use serde_json::Value;

use super::cel::CelSource;
use super::rego::RegoSource;
use super::unusable::Unusable;
use super::words;
use crate::manifest::{FieldPath, items, text};

const TARGET: &str = "admission.k8s.gatekeeper.sh";

pub(super) struct Template {
    pub code: Code,
    /// None means all.
    operations: Vec<String>,
}

#[derive(Hash)]
pub(super) enum Code {
    Cel(CelSource),
    Rego(RegoSource),
}

/// The kind of the template's constraints.
pub(super) fn constraint_kind(template: &Value) -> &str {
    text(&template["spec"]["crd"]["spec"]["names"]["kind"])
}

impl Template {
    pub fn parse(template: &Value) -> Result<Self, Unusable> {
        let (kind, targets) = (constraint_kind(template), FieldPath::of("spec.targets"));
        if kind.is_empty() {
            return Err(Unusable::invalid(FieldPath::of("spec.crd.spec.names.kind"), "it names no kind"));
        } else if !text(&template["metadata"]["name"]).eq_ignore_ascii_case(kind) {
            let why = format!("its name must be its kind in lower case, {}", kind.to_lowercase());
            return Err(Unusable::invalid(FieldPath::of("metadata.name"), why));
        }
        let [target] = items(&template["spec"]["targets"]) else {
            return Err(Unusable::invalid(targets, "it must have exactly one target"));
        };
        let field = targets.index(0);
        if target["target"] != TARGET {
            return Err(Unusable::invalid(field.key("target"), format!("its target must be {TARGET}")));
        }
        let operations: Vec<_> = items(&target["operations"]).iter().map(|name| text(name).into()).collect();
        if operations.len() > 1 && operations.iter().any(|name| name == "*") {
            return Err(Unusable::invalid(field.key("operations"), "* must be its only operation"));
        }
        Ok(Self { code: Code::of(target, &field)?, operations })
    }

    pub fn takes(&self, operation: &str) -> bool {
        self.operations.is_empty() || self.operations.iter().any(|name| name == operation || name == "*")
    }
}

impl Code {
    /// CEL wins over Rego, and the field `rego` over Rego in `code`.
    fn of(target: &Value, field: &FieldPath) -> Result<Self, Unusable> {
        let source = |engine: &str| {
            let index = items(&target["code"]).iter().position(|code| code["engine"] == engine)?;
            Some((&target["code"][index]["source"], field.key("code").index(index).key("source")))
        };
        match (source("K8sNativeValidation"), source("Rego")) {
            (Some((source, field)), _) => CelSource::parse(source, field).map(Self::Cel),
            _ if !text(&target["rego"]).is_empty() => RegoSource::parse(target, field).map(Self::Rego),
            (_, Some((source, field))) => RegoSource::parse(source, &field).map(Self::Rego),
            _ => Err(Unusable::invalid(field.clone(), "it has neither Rego nor K8sNativeValidation code")),
        }
    }

    /// Its text, without the `data` of Rego's own references, which would pass for the field of a Secret.
    pub fn searchable(&self) -> String {
        self.texts().join("\n").replace("data.lib.", "").replace("data.inventory", "")
    }

    fn texts(&self) -> Vec<&str> {
        match self {
            Self::Cel(source) => source.expressions().collect(),
            Self::Rego(source) => source.texts().collect(),
        }
    }

    /// Whether the code has `word`, other than as a part of a longer name.
    pub fn mentions(&self, word: &str) -> bool {
        self.texts().into_iter().any(|code| words::has(code, word))
    }

    pub fn reads_inventory(&self) -> bool {
        matches!(self, Self::Rego(source) if source.reads_inventory())
    }

    /// Whether the same request always gets the same answer.
    pub fn is_repeatable(&self) -> bool {
        let varying = ["now_ns", "intn", "rfc4122", "decode_verify", "encode_sign", "encode_sign_raw"];
        matches!(self, Self::Cel(_))
            || !varying.iter().chain(&["parse_and_verify_certificates"]).any(|name| self.mentions(name))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(name: &str, mut target: Value) -> Result<Template, Unusable> {
        target["target"] = target.get("target").cloned().unwrap_or(TARGET.into());
        let spec = json!({"crd": {"spec": {"names": {"kind": "K8sA"}}}, "targets": [target]});
        Template::parse(&json!({"metadata": {"name": name}, "spec": spec}))
    }

    #[test]
    fn cel_wins_over_rego_and_the_rego_field_over_code() {
        let rego = json!({"engine": "Rego", "source": {"rego": "package a\nviolation[in_code]"}});
        let cel = json!({"engine": "K8sNativeValidation", "source": {"validations": []}});
        let field = "package a\nviolation[in_field]";
        let code = |target| parse("k8sa", target).unwrap().code;
        assert!(matches!(code(json!({"rego": field, "code": [rego, cel]})), Code::Cel(_)));
        assert!(code(json!({"rego": field, "code": [rego]})).mentions("in_field"));
        assert!(code(json!({"code": [rego]})).mentions("in_code"));
    }

    #[test]
    fn what_gatekeeper_refuses_is_invalid_on_its_field() {
        let rego = "package a\nviolation[1]";
        for (name, target, expected) in [
            ("other", json!({"rego": rego}), "metadata.name"),
            ("k8sa", json!({"rego": rego, "target": "x"}), "spec.targets[0].target"),
            ("k8sa", json!({"rego": rego, "operations": ["*", "CREATE"]}), "spec.targets[0].operations"),
            ("k8sa", json!({"code": [{"engine": "Lua"}]}), "spec.targets[0]"),
            ("k8sa", json!({"rego": rego, "libs": ["package a"]}), "spec.targets[0].libs[0]"),
        ] {
            let Err(Unusable::Invalid { field, .. }) = parse(name, target) else { panic!("{expected}") };
            assert_eq!(field.to_string(), expected);
        }
    }
}
