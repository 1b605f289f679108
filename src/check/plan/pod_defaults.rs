//! What the ServiceAccount and Priority plugins give every Pod. They are off, and policies and quotas read it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Plan;
use crate::manifest::text;
use crate::model::KindClass;

const SYSTEM_CLASSES: [(&str, i64); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

#[derive(Debug, Hash)]
pub(crate) struct PodDefaults {
    priorities: BTreeMap<String, i64>,
    preemption: BTreeMap<String, Value>,
    default_class: Option<String>,
}

impl PodDefaults {
    pub(super) fn of(plan: &Plan) -> Self {
        let mut defaults = Self {
            priorities: SYSTEM_CLASSES.map(|(name, value)| (name.to_owned(), value)).into(),
            preemption: BTreeMap::new(),
            default_class: None,
        };
        for class in plan.final_subjects().filter(|subject| subject.class == KindClass::PriorityClass) {
            let name = class.address.name.clone().unwrap_or_default();
            if class.is_default_priority() {
                defaults.default_class = Some(name.clone());
            }
            let class = class.object.value();
            defaults
                .preemption
                .extend(class.get("preemptionPolicy").map(|policy| (name.clone(), policy.clone())));
            defaults.priorities.insert(name, class["value"].as_i64().unwrap_or_default());
        }
        defaults
    }

    /// A class that was not supplied has the priority 0.
    pub fn apply(&self, pod: &mut Value) {
        let Some(spec) = pod.get_mut("spec").filter(|spec| spec.is_object()) else { return };
        let is_unset = |value: &Value| value.is_null() || *value == "";
        if is_unset(&spec["serviceAccountName"]) && is_unset(&spec["serviceAccount"]) {
            spec["serviceAccountName"] = "default".into();
        }
        if let Some(class) = self.default_class.as_deref().filter(|_| is_unset(&spec["priorityClassName"])) {
            spec["priorityClassName"] = class.into();
        }
        let class = text(&spec["priorityClassName"]);
        let priority = self.priorities.get(class).copied().unwrap_or_default();
        let preemption = self.preemption.get(class).cloned().unwrap_or("PreemptLowerPriority".into());
        for (field, value) in [("priority", priority.into()), ("preemptionPolicy", preemption)] {
            if spec[field].is_null() {
                spec[field] = value;
            }
        }
    }
}
