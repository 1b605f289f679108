//! `data.inventory`: the objects that a Config or a SyncSet has Gatekeeper copy.
//!
//! <https://open-policy-agent.github.io/gatekeeper/website/docs/sync>

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::exemptions::{config, excluded_namespaces};
use super::wildcard;
use crate::manifest::{FieldPath, items, text};
use crate::policies::admission::Admission;
use crate::policies::request::holds_secret_values;

pub(super) struct Inventory {
    /// It may hold Secret values.
    pub json: Value,
    pub is_sensitive: bool,
    pub has_namespaces: bool,
    /// The kinds that Gatekeeper copies and of which nothing was supplied. With `--complete` there are none.
    pub absent_kinds: BTreeSet<String>,
    /// The fields of its objects whose real values are unknown.
    pub placeholders: BTreeSet<FieldPath>,
}

impl Inventory {
    /// `None` if what Gatekeeper copies is not known.
    pub fn of(admission: &Admission) -> Option<Self> {
        let config = config(admission);
        let sets = admission
            .of_kind(("syncset.gatekeeper.sh", "SyncSet"))
            .map(|set| set.value()["spec"]["gvks"].take());
        let lists: Vec<_> =
            config.iter().map(|config| config["sync"]["syncOnly"].clone()).chain(sets).collect();
        if lists.is_empty() && !admission.view.is_complete {
            return None;
        }
        let synced = lists
            .iter()
            .flat_map(items)
            .map(|entry| ["group", "version", "kind"].map(|key| text(&entry[key])));
        let (synced, excluded) = (BTreeSet::from_iter(synced), excluded_namespaces(config.as_ref(), "sync"));
        let mut inventory = Self {
            json: json!({}),
            is_sensitive: false,
            has_namespaces: synced.contains(&["", "v1", "Namespace"]),
            absent_kinds: synced
                .iter()
                .filter(|_| !admission.view.is_complete)
                .map(|[_, _, kind]| (*kind).to_owned())
                .collect(),
            placeholders: BTreeSet::new(),
        };
        for object in &admission.objects {
            let (group_kind, own) =
                (object.written.group_kind(), object.written.api_version.rsplit('/').next());
            let versions = synced.iter().filter(|[group, _, kind]| (*group, *kind) == group_kind.as_strs());
            // Nothing converts here, so the object keeps its fields if only another version is copied.
            let Some([group, version, kind]) = versions.max_by_key(|[_, version, _]| Some(*version) == own)
            else {
                continue;
            };
            inventory.absent_kinds.remove(*kind);
            let is_namespace = object.is(("", "Namespace"));
            let namespace = if is_namespace { Some(object.name()) } else { object.namespace };
            if namespace.is_some_and(|name| excluded.iter().any(|pattern| wildcard::matches(pattern, name))) {
                continue;
            }
            let api_version =
                if group.is_empty() { (*version).to_owned() } else { format!("{group}/{version}") };
            let mut value = admission.stored(*object).unwrap_or_else(|| object.unmasked_value());
            value["apiVersion"] = api_version.as_str().into();
            let by_version = match object.namespace {
                Some(namespace) => &mut inventory.json["namespace"][namespace],
                None => &mut inventory.json["cluster"],
            };
            by_version[&api_version][*kind][object.name()] = value;
            inventory.is_sensitive |= holds_secret_values(object.document);
            inventory
                .placeholders
                .extend(object.placeholders().into_iter().map(|placeholder| placeholder.path));
        }
        Some(inventory)
    }
}
