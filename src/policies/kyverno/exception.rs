//! A PolicyException of either API group.

use serde_json::Value;

use super::language::Language;
use super::matching::{Review, Undecided};
use super::policy::{Policy, unknown_value};
use crate::manifest::items;
use crate::model::kyverno::{self, filters};
use crate::policies::admission::ClusterObject;

pub(super) struct Exception<'a> {
    pub object: ClusterObject<'a>,
    pub namespace: &'a str,
    /// As written. It may hold Secret values.
    pub value: Value,
    /// Why it is not given to the engine.
    pub left_out: Option<String>,
}

impl<'a> Exception<'a> {
    pub fn new(object: ClusterObject<'a>, default_namespace: &'a str) -> Self {
        let namespace = object.namespace.unwrap_or(default_namespace);
        Self { object, namespace, value: object.unmasked_value(), left_out: unknown_value(object) }
    }

    pub fn title(&self) -> String {
        format!("PolicyException {}/{}", self.namespace, self.object.name())
    }

    pub fn is_for(&self, policy: &Policy) -> bool {
        let (spec, is_classic) =
            (&self.value["spec"], self.object.written.group_kind().group == kyverno::GROUP);
        match policy.language {
            Language::Classic => {
                is_classic && items(&spec["exceptions"]).iter().any(|one| one["policyName"] == policy.key())
            }
            Language::Cel => items(&spec["policyRefs"]).iter().any(|one| {
                !is_classic
                    && one["name"] == policy.object.name()
                    && one["kind"] == policy.object.written.kind
            }),
        }
    }

    /// Why it is not known whether it covers the request.
    pub fn doubt(&self, review: &Review) -> Option<Undecided> {
        let mut selectors = filters(&self.value["spec"]["match"]).map(|filter| &filter["namespaceSelector"]);
        let why = self.left_out.clone();
        let why =
            why.or_else(|| selectors.find_map(|selector| review.is_in_selected_namespace(selector).err()));
        let reads_namespace = self.object.written.json.contains("namespaceObject");
        let why = why.or_else(|| review.unknown_namespace().filter(|_| reads_namespace))?;
        Some(format!("{} may cover this object, but {why}", self.title()))
    }
}
