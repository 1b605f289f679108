//! The required rules by which a Pod seeks or avoids other Pods.

use serde_json::Value;

use super::eligibility::REQUIRED;
use super::topology::Topology;
use crate::manifest::{items, text};
use crate::model::LabelSelector;

/// A term of affinity or anti-affinity, or a spread constraint.
pub(in crate::rehearsal) struct Term {
    pub(super) key: String,
    /// `None` selects nothing.
    pods: Option<LabelSelector>,
    namespaces: Vec<Value>,
    namespace_selector: Option<LabelSelector>,
}

impl Term {
    /// `kind` is `podAffinity` or `podAntiAffinity`.
    pub fn required_by(pod: &Value, kind: &str) -> Vec<Self> {
        items(&pod["spec"]["affinity"][kind][REQUIRED]).iter().map(|term| Self::of(pod, term)).collect()
    }

    pub(super) fn of(pod: &Value, term: &Value) -> Self {
        let selector =
            |selector: &Value| LabelSelector::parse(selector).ok().filter(|_| selector.is_object());
        let mut pods = term["labelSelector"].clone();
        // The server merges these into the selector, but for a spread constraint only from 1.34 on.
        for key in items(&term["matchLabelKeys"]).iter().map(text) {
            if let (Some(value), true) = (pod["metadata"]["labels"].get(key), pods.is_object()) {
                pods["matchLabels"][key] = value.clone();
            }
        }
        let (mut namespaces, namespace_selector) =
            (items(&term["namespaces"]).to_vec(), selector(&term["namespaceSelector"]));
        if namespaces.is_empty() && namespace_selector.is_none() {
            namespaces.push(pod["metadata"]["namespace"].clone());
        }
        Self {
            key: text(&term["topologyKey"]).to_owned(),
            pods: selector(&pods),
            namespaces,
            namespace_selector,
        }
    }

    /// `pod` needs only its `metadata`.
    pub fn selects(&self, topology: &Topology, pod: &Value) -> bool {
        let namespace = &pod["metadata"]["namespace"];
        let labels = || topology.namespaces.get(text(namespace)).unwrap_or(&Value::Null);
        self.pods.as_ref().is_some_and(|pods| pods.matches(&pod["metadata"]["labels"]))
            && (self.namespaces.contains(namespace)
                || self.namespace_selector.as_ref().is_some_and(|selector| selector.matches(labels())))
    }
}
