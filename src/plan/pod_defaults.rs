//! The fields that the ServiceAccount and Priority admission plugins set on every Pod.
//!
//! Without `--complete` these plugins are off, because they refuse a Pod whose ServiceAccount or PriorityClass was not
//! supplied. Validation, policies and quotas still read the fields.
//! <https://github.com/kubernetes/kubernetes/blob/master/plugin/pkg/admission/priority/admission.go>

use std::collections::BTreeMap;

use serde_json::Value;

use super::resolved_object::ResolvedObject;
use crate::manifest::text;
use crate::model::KindClass;

const SYSTEM_CLASSES: [(&str, i64); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

#[derive(Debug, Clone, Hash)]
pub(crate) struct PriorityDefaults {
    priorities: BTreeMap<String, i64>,
    preemption: BTreeMap<String, Value>,
    default_class: Option<String>,
}

impl PriorityDefaults {
    pub(super) fn of(objects: &[std::sync::Arc<ResolvedObject>]) -> Self {
        let mut defaults = Self {
            priorities: SYSTEM_CLASSES.map(|(name, value)| (name.to_owned(), value)).into(),
            preemption: BTreeMap::new(),
            default_class: None,
        };
        for class in objects.iter().filter(|object| object.class == KindClass::PriorityClass) {
            let name = class.reference.name.clone().unwrap_or_default();
            if class.is_default_priority_class() {
                defaults.default_class = Some(name.clone());
            }
            let class = class.written.value();
            defaults
                .preemption
                .extend(class.get("preemptionPolicy").map(|policy| (name.clone(), policy.clone())));
            defaults.priorities.insert(name, class["value"].as_i64().unwrap_or_default());
        }
        defaults
    }

    /// A PriorityClass that was not supplied has the priority 0.
    pub fn set_priority(&self, pod: &mut Value) {
        let Some(spec) = pod.get_mut("spec").filter(|spec| spec.is_object()) else { return };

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

/// <https://github.com/kubernetes/kubernetes/blob/master/plugin/pkg/admission/serviceaccount/admission.go>
pub(super) fn set_default_service_account(pod: &mut Value) {
    let is_mirror = pod["metadata"]["annotations"]["kubernetes.io/config.mirror"].is_string();
    let Some(spec) = pod.get_mut("spec").filter(|spec| spec.is_object() && !is_mirror) else { return };
    if is_unset(&spec["serviceAccountName"]) && is_unset(&spec["serviceAccount"]) {
        spec["serviceAccountName"] = "default".into();
    }
}

fn is_unset(value: &Value) -> bool {
    value.is_null() || *value == ""
}
