//! Recognises Kyverno's objects, and the kinds that its rules name.

use serde_json::Value;

use crate::manifest::{Object, items, text};

/// The API group of the classic policies.
pub(crate) const GROUP: &str = "kyverno.io";
/// The API group of the policies that are written in CEL.
pub(crate) const CEL_GROUP: &str = "policies.kyverno.io";

/// The objects that decide what Kyverno does at admission.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum KyvernoKind {
    /// A ClusterPolicy or a Policy.
    Classic,
    Validating,
    Mutating,
    ImageValidating,
    Generating,
    /// A PolicyException of either group.
    Exception,
    /// The ConfigMap that says which requests Kyverno ignores.
    Configuration,
    /// The Deployment of the admission controller.
    Controller,
}

impl KyvernoKind {
    pub fn of(object: &Object) -> Option<Self> {
        let group = object.api_version.split_once('/').map_or("", |(group, _)| group);
        Some(match (group, object.kind.trim_start_matches("Namespaced")) {
            (GROUP, "ClusterPolicy" | "Policy") => Self::Classic,
            (GROUP | CEL_GROUP, "PolicyException") => Self::Exception,
            (CEL_GROUP, "ValidatingPolicy") => Self::Validating,
            (CEL_GROUP, "MutatingPolicy") => Self::Mutating,
            (CEL_GROUP, "ImageValidatingPolicy") => Self::ImageValidating,
            (CEL_GROUP, "GeneratingPolicy") => Self::Generating,
            ("", "ConfigMap") if is_configuration(object) => Self::Configuration,
            ("apps", "Deployment") if admission_container(object).is_some() => Self::Controller,
            _ => return None,
        })
    }

    pub fn is_policy(self) -> bool {
        !matches!(self, Self::Exception | Self::Configuration | Self::Controller)
    }
}

pub(crate) fn is_policy(object: &Object) -> bool {
    object.api_version.contains(GROUP) && KyvernoKind::of(object).is_some_and(KyvernoKind::is_policy)
}

pub(crate) fn may_mutate(object: &Object) -> bool {
    is_policy(object) && ["\"mutate\"", "\"mutations\""].iter().any(|key| object.json.contains(key))
}

/// Whether a policy may look objects up, or the roles of the user.
pub(crate) fn may_read_other_objects(object: &Object) -> bool {
    let signs = ["\"configMap\":", "\"apiCall\":", "resource.Get", "resource.List", "roles", "clusterRoles"];
    is_policy(object) && signs.iter().any(|sign| object.json.contains(sign))
}

/// The chart names it after the release.
fn is_configuration(config_map: &Object) -> bool {
    let has_a_key = |data: &Value| ["resourceFilters", "webhooks"].iter().any(|key| data[*key].is_string());
    config_map.name.as_deref().is_some_and(|name| name.ends_with("kyverno"))
        && has_a_key(&config_map.value()["data"])
}

/// Kyverno's other controllers have images such as `kyverno/cleanup-controller`.
pub(crate) fn admission_container(deployment: &Object) -> Option<Value> {
    if !deployment.json.contains("kyverno") {
        return None;
    }
    let is_kyverno = |container: &&Value| {
        let last = text(&container["image"]).rsplit('/').next().unwrap_or_default();
        last.split([':', '@']).next() == Some("kyverno")
    };
    items(&deployment.value()["spec"]["template"]["spec"]["containers"]).iter().find(is_kyverno).cloned()
}

/// The `resources` filters of a `match` or an `exclude`.
pub(crate) fn filters(block: &Value) -> impl Iterator<Item = &Value> {
    let holders = [block].into_iter().chain(items(&block["any"])).chain(items(&block["all"]));
    holders.filter_map(|holder| holder.get("resources"))
}

/// The group and kind of each entry of a filter's `kinds`. Subresources are left out.
pub(crate) fn kinds_of(filter: &Value) -> impl Iterator<Item = (&str, &str)> {
    items(&filter["kinds"]).iter().filter_map(|kind| group_and_kind(text(kind)))
}

/// Reads `Kind`, `version/Kind` or `group/version/Kind`. The subresource `*` includes the object itself.
pub(crate) fn group_and_kind(selector: &str) -> Option<(&str, &str)> {
    let is_named = |word: &str| word.starts_with(char::is_uppercase);
    let is_kind = |word: &str| word.starts_with('*') || is_named(word);
    match selector.split('/').collect::<Vec<_>>()[..] {
        [kind] => Some(("*", kind)),
        [kind, "*"] | [_, kind, "*"] if is_named(kind) => Some(("*", kind)),
        [version, kind] if is_kind(kind) && !is_named(version) => Some(("*", kind)),
        [group, _, kind] | [group, _, kind, "*"] if is_kind(kind) => Some((group, kind)),
        _ => None,
    }
}
