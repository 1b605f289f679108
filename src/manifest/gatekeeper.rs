//! What the plan and `--changed` need to know of Gatekeeper's objects.

use std::collections::HashSet;

use super::object::{GroupKind, Object, items, text};

pub(crate) const CONSTRAINT_GROUP: &str = "constraints.gatekeeper.sh";
/// Each `apiVersion` of Gatekeeper has this, and none of its labels.
pub(crate) const GATEKEEPER_API: &str = ".gatekeeper.sh/v1";

fn is_template(object: &Object) -> bool {
    object.kind == "ConstraintTemplate" && object.api_version.starts_with("templates.gatekeeper.sh/")
}

/// The kind that Gatekeeper makes a CRD for, if `object` is a ConstraintTemplate.
pub(crate) fn constraint_kind_of(object: &Object) -> Option<GroupKind> {
    let template = is_template(object).then(|| object.value())?;
    Some(GroupKind::new(CONSTRAINT_GROUP, template["spec"]["crd"]["spec"]["names"]["kind"].as_str()?))
}

pub(crate) fn may_read_inventory(object: &Object) -> bool {
    is_template(object) && object.json.contains("inventory")
}

/// The kinds that a Config or a SyncSet puts in `data.inventory`, if a template may read that.
pub(crate) fn inventory_kinds<'a>(objects: impl Iterator<Item = &'a Object>) -> HashSet<String> {
    let own: Vec<_> = objects.filter(|object| object.api_version.contains(GATEKEEPER_API)).collect();
    let is_read = own.iter().copied().any(may_read_inventory);
    let mut kinds = HashSet::new();
    for object in
        own.into_iter().filter(|object| is_read && ["Config", "SyncSet"].contains(&object.kind.as_str()))
    {
        let spec = &object.value()["spec"];
        let entries = items(&spec["sync"]["syncOnly"]).iter().chain(items(&spec["gvks"]));
        kinds.extend(entries.map(|entry| text(&entry["kind"]).to_owned()));
    }
    kinds
}
