//! The kinds of Gatekeeper's objects.

use crate::manifest::Object;

/// The name of Gatekeeper's validating webhook, and of its enforcement point.
pub(super) const WEBHOOK: &str = "validation.gatekeeper.sh";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum GatekeeperKind {
    Template,
    Constraint,
    Config,
    SyncSet,
    ExpansionTemplate,
    Mutator,
}

impl GatekeeperKind {
    pub fn of(object: &Object) -> Option<Self> {
        let (group, _) = object.api_version.split_once(".gatekeeper.sh/")?;
        Some(match (group, object.kind.as_str()) {
            ("templates", "ConstraintTemplate") => Self::Template,
            ("constraints", _) => Self::Constraint,
            ("config", "Config") => Self::Config,
            ("syncset", "SyncSet") => Self::SyncSet,
            ("expansion", "ExpansionTemplate") => Self::ExpansionTemplate,
            ("mutations", "Assign" | "AssignMetadata" | "AssignImage" | "ModifySet") => Self::Mutator,
            _ => return None,
        })
    }

    pub fn includes(self, object: &Object) -> bool {
        Self::of(object) == Some(self)
    }
}
