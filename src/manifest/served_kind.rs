//! The kind that a CRD adds to discovery.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::object::{GroupKind, Object, parse_json};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ServedKind {
    pub group_kind: GroupKind,
    pub plural: String,
    pub namespaced: bool,
    pub versions: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Outline {
    spec: Spec,
}

#[derive(Deserialize)]
struct Spec {
    group: String,
    scope: String,
    names: Names,
    versions: Vec<Version>,
}

#[derive(Deserialize)]
struct Names {
    kind: String,
    plural: String,
}

#[derive(Deserialize)]
struct Version {
    name: String,
    served: bool,
}

impl ServedKind {
    /// `None` unless `object` is a well-formed CRD.
    pub fn of(object: &Object) -> Option<Self> {
        let Outline { spec } = object.is_crd().then(|| parse_json(object.json.as_bytes()).ok())??;
        Some(Self {
            group_kind: GroupKind::new(&spec.group, &spec.names.kind),
            plural: spec.names.plural,
            namespaced: spec.scope != "Cluster",
            versions: spec
                .versions
                .into_iter()
                .filter(|version| version.served)
                .map(|version| version.name)
                .collect(),
        })
    }
}
