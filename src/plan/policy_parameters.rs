//! The objects that admission policies read as parameters.

use std::sync::Arc;

use serde_json::Value;

use super::resolved_object::ResolvedObject;
use crate::manifest::{GroupKind, text};
use crate::model::KindClass;

pub(super) struct PolicyParameter {
    pub policy: String,
    pub kind: GroupKind,
    /// The binding's `paramRef`.
    reference: Value,
}

impl PolicyParameter {
    pub fn all_in(objects: &[Arc<ResolvedObject>]) -> Vec<Self> {
        let of_class = |wanted: fn(KindClass) -> bool| {
            objects.iter().filter(move |object| wanted(object.class)).map(|object| object.written.value())
        };
        let policies: Vec<_> = of_class(|class| matches!(class, KindClass::Policy(_))).collect();
        let mut parameters = Vec::new();
        for binding in of_class(|class| matches!(class, KindClass::PolicyBinding(_))) {
            let spec = &binding["spec"];
            for policy in policies.iter().filter(|policy| policy["metadata"]["name"] == spec["policyName"]) {
                let kind = &policy["spec"]["paramKind"];
                if let (Some(api_version), Some(kind)) = (kind["apiVersion"].as_str(), kind["kind"].as_str())
                {
                    parameters.push(Self {
                        policy: text(&spec["policyName"]).to_owned(),
                        kind: GroupKind::of(api_version, kind),
                        reference: spec["paramRef"].clone(),
                    });
                }
            }
        }
        parameters
    }

    /// A wrong yes only stores an object that the server then does not select, so `matchExpressions` are ignored.
    pub fn may_select(&self, object: &ResolvedObject) -> bool {
        let reference = &object.reference;
        let allows = |field: &str, actual: &Option<String>| {
            let wanted = self.reference[field].as_str().filter(|wanted| !wanted.is_empty());
            wanted.zip(actual.as_deref()).is_none_or(|(wanted, actual)| wanted == actual)
        };
        let mut labels = self.reference["selector"]["matchLabels"].as_object().into_iter().flatten();
        reference.resource.group_kind() == self.kind
            && allows("name", &reference.name)
            && allows("namespace", &reference.namespace)
            && labels.all(|(key, value)| object.written.value()["metadata"]["labels"][key] == *value)
    }
}
