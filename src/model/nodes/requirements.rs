//! What one node selector term asks of a Node's labels, in a form from which such labels can be made.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::node::MAX_LABEL_VALUE;
use crate::manifest::{items, text};
use crate::model::label_selector::LabelSelector;

/// Stands among the labels for the Node's name, which `matchFields` and `nodeName` select.
pub(super) const NAME: &str = "metadata name";

/// By the key of the label. Some Node can meet them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Requirements(pub BTreeMap<String, Requirement>);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Requirement {
    pub is_required: bool,
    pub is_forbidden: bool,
    /// `None` stands for any value.
    pub allowed: Option<BTreeSet<String>>,
    excluded: BTreeSet<String>,
    above: Option<i64>,
    below: Option<i64>,
}

impl Requirements {
    /// `None` if no Node can have these labels.
    pub fn of_labels(labels: &Value) -> Option<Self> {
        let mut labels = labels.as_object().into_iter().flatten();
        labels.try_fold(Self::default(), |all, (key, value)| all.with(key, "In", std::slice::from_ref(value)))
    }

    /// One for each of the `terms` that some Node can match. They may be a StorageClass's `allowedTopologies`.
    pub fn of_terms(terms: &Value) -> Vec<Self> {
        let of_term = |term: &Value| {
            let labels = items(&term["matchExpressions"]).iter().chain(items(&term["matchLabelExpressions"]));
            let labels = labels.map(|item| (text(&item["key"]), item));
            let mut all = labels.chain(items(&term["matchFields"]).iter().map(|item| (NAME, item)));
            all.try_fold(Self::default(), |all, (key, item)| {
                all.with(key, item["operator"].as_str().unwrap_or("In"), items(&item["values"]))
            })
        };
        items(terms).iter().filter_map(of_term).collect()
    }

    pub fn with(self, key: &str, operator: &str, values: &[Value]) -> Option<Self> {
        let is_valid = |value: &&str| if key == NAME { is_node_name(value) } else { is_label_value(value) };
        let values: BTreeSet<_> =
            values.iter().filter_map(Value::as_str).filter(is_valid).map(str::to_owned).collect();
        let (required, number) = (
            Requirement { is_required: true, ..Requirement::default() },
            values.first().and_then(|value| value.parse().ok()),
        );
        let requirement = match operator {
            _ if key != NAME && !is_label_key(key) => return None,
            "In" => Requirement { allowed: Some(values), ..required },
            "NotIn" => Requirement { excluded: values, ..Requirement::default() },
            "Exists" => required,
            "DoesNotExist" => Requirement { is_forbidden: true, ..Requirement::default() },
            "Gt" => Requirement { above: Some(number?), ..required },
            "Lt" => Requirement { below: Some(number?), ..required },
            _ => return None,
        };
        self.and(&Self(BTreeMap::from([(key.to_owned(), requirement)])))
    }

    /// `None` if they contradict each other.
    pub fn and(mut self, other: &Self) -> Option<Self> {
        for (key, requirement) in &other.0 {
            self.0.entry(key.clone()).or_default().narrow(requirement)?;
        }
        Some(self)
    }

    pub fn are_met_by(&self, node: &Value) -> bool {
        self.0.iter().all(|(key, requirement)| {
            label(node, key).map_or(!requirement.is_required, |value| requirement.accepts(value))
        })
    }

    pub fn only(&self, keep: impl Fn(&str) -> bool) -> Self {
        Self(
            self.0
                .iter()
                .filter(|(key, _)| keep(key))
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
        )
    }
}

impl Requirement {
    fn narrow(&mut self, other: &Self) -> Option<()> {
        self.is_required |= other.is_required;
        self.is_forbidden |= other.is_forbidden;
        self.excluded.extend(other.excluded.iter().cloned());
        self.above = self.above.max(other.above);
        self.below = self.below.into_iter().chain(other.below).min();
        if let Some(mut allowed) = self.allowed.clone().or_else(|| other.allowed.clone()) {
            allowed.retain(|value| self.accepts(value) && other.accepts(value));
            self.allowed = Some(allowed);
        }
        (!self.is_required || self.values(&[], "value").next().is_some()).then_some(())
    }

    pub fn accepts(&self, value: &str) -> bool {
        let number = value.parse::<i64>().ok();
        !self.is_forbidden
            && self.allowed.as_ref().is_none_or(|allowed| allowed.contains(value))
            && !self.excluded.contains(value)
            && self.above.is_none_or(|bound| number.is_some_and(|number| number > bound))
            && self.below.is_none_or(|bound| number.is_some_and(|number| number < bound))
    }

    /// The values that meet it: first those of `preferred`, then others, which may be `stem` with a number.
    pub fn values<'a>(&'a self, preferred: &'a [String], stem: &'a str) -> impl Iterator<Item = String> + 'a {
        let others: Box<dyn Iterator<Item = String>> = match (&self.allowed, self.above, self.below) {
            _ if self.is_forbidden => Box::new(std::iter::empty()),
            (Some(allowed), ..) => Box::new(allowed.iter().cloned()),
            (None, None, None) => Box::new((1u64..).map(move |number| format!("{stem}-{number}"))),
            // A label cannot start with a minus sign.
            (None, above, below) => {
                let first = above.map_or(0, |above| above.saturating_add(1).max(0));
                Box::new((first..below.unwrap_or(i64::MAX)).map(|number| number.to_string()))
            }
        };
        let others = others.filter(|value| !preferred.contains(value));
        preferred.iter().cloned().chain(others).filter(|value| self.accepts(value))
    }
}

/// The value of a label, or the name.
pub(super) fn label<'a>(node: &'a Value, key: &str) -> Option<&'a str> {
    let metadata = &node["metadata"];
    if key == NAME { metadata["name"].as_str() } else { metadata["labels"][key].as_str() }
}

pub(super) fn is_label_key(key: &str) -> bool {
    LabelSelector::of_labels(&json!({key: ""})).is_ok()
}

fn is_label_value(value: &str) -> bool {
    value.is_empty() || (value.len() <= MAX_LABEL_VALUE && !value.contains('/') && is_label_key(value))
}

/// The name of a Node is a DNS subdomain, as the prefix of a label's key is.
fn is_node_name(name: &str) -> bool {
    !name.contains("..") && is_label_key(&format!("{name}/a"))
}
