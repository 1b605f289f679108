//! The objects that policies read as parameters.

use serde_json::Value;

use super::Plan;
use super::subject::Subject;
use crate::manifest::GroupKind;
use crate::model::KindClass;

pub(super) struct Parameter {
    pub kind: GroupKind,
    /// The binding's `paramRef`.
    reference: Value,
}

impl Parameter {
    pub fn all_in(plan: &Plan) -> Vec<Self> {
        let with_role = |wanted: fn(KindClass) -> bool| {
            plan.final_subjects()
                .filter(move |subject| wanted(subject.class))
                .map(|subject| subject.object.value())
        };
        let policies: Vec<_> = with_role(|class| matches!(class, KindClass::Policy(_))).collect();
        let mut parameters = Vec::new();
        for binding in with_role(|class| matches!(class, KindClass::Binding(_))) {
            let spec = &binding["spec"];
            for policy in policies.iter().filter(|policy| policy["metadata"]["name"] == spec["policyName"]) {
                let kind = &policy["spec"]["paramKind"];
                if let (Some(api_version), Some(kind)) = (kind["apiVersion"].as_str(), kind["kind"].as_str())
                {
                    parameters.push(Self {
                        kind: GroupKind::of(api_version, kind),
                        reference: spec["paramRef"].clone(),
                    });
                }
            }
        }
        parameters
    }

    /// Errs towards yes, which only stores an object that the server then does not select.
    pub fn may_be(&self, subject: &Subject) -> bool {
        let address = &subject.address;
        let allows = |field: &str, actual: &Option<String>| {
            let wanted = self.reference[field].as_str().filter(|wanted| !wanted.is_empty());
            wanted.zip(actual.as_deref()).is_none_or(|(wanted, actual)| wanted == actual)
        };
        let mut labels = self.reference["selector"]["matchLabels"].as_object().into_iter().flatten();
        address.resource.group_kind() == self.kind
            && allows("name", &address.name)
            && allows("namespace", &address.namespace)
            && labels.all(|(key, value)| subject.object.value()["metadata"]["labels"][key] == *value)
    }
}
