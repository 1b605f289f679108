//! Recognises the unused CRDs of `--with` from their text, so that a large collection need not be parsed.

use std::collections::BTreeSet;

use memchr::memmem;

use crate::manifest::Object;
use crate::model::Document;

/// The API groups that the desired and the base documents use or define.
#[derive(Clone, PartialEq)]
pub(super) struct UsedGroups(BTreeSet<String>);

impl UsedGroups {
    /// `None` if an admission policy has a `paramKind`, which may be of any group.
    pub fn of<'a>(documents: impl Iterator<Item = &'a Document>) -> Option<Self> {
        let mut groups = BTreeSet::new();
        for object in documents.filter_map(Document::object) {
            if takes_parameters(object) {
                return None;
            }
            groups.insert(object.group_kind().group.to_lowercase());
            groups.extend(object.defined_group().map(str::to_owned));
        }
        Some(Self(groups))
    }

    /// Whether `text` is a CRD of an unused group. Only the layout that generators write is recognised.
    pub fn leave_out(&self, text: &str) -> bool {
        let only_value = |key: &str| {
            let mut places = memmem::find_iter(text.as_bytes(), key.as_bytes());
            let at = places.next().filter(|_| places.next().is_none())?;
            text[at + key.len()..].lines().next().map(str::trim_end)
        };
        let is_plain = |group: &&str| group.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
        // A group that differs by one character is kept, so that it can be suggested for a misspelt one.
        let is_unused = |group: &str| self.0.iter().all(|used| strsim::damerau_levenshtein(used, group) > 1);
        only_value("\nkind: ") == Some("CustomResourceDefinition")
            && only_value("\n  group: ").filter(is_plain).is_some_and(is_unused)
    }
}

pub(super) fn takes_parameters(object: &Object) -> bool {
    object.kind.ends_with("AdmissionPolicy") && !object.value()["spec"]["paramKind"].is_null()
}
