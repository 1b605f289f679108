//! What a CRD defines, read without parsing its schemas.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use super::object::{GroupKind, Object, parse_json};

/// On a CRD that was made from a JSON Schema of `--schemas`, the name of that file.
pub(crate) const SCHEMA_FILE_ANNOTATION: &str = "dryrun.invalid/schema-file";
/// On a CRD that was made from one of Gatekeeper's ConstraintTemplates, the name of that.
pub(crate) const TEMPLATE_ANNOTATION: &str = "dryrun.invalid/constraint-template";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, Deserialize)]
pub(crate) struct ServedKind {
    pub group_kind: GroupKind,
    pub plural: String,
    pub namespaced: bool,
    pub versions: BTreeSet<String>,
}

impl ServedKind {
    /// `None` unless `object` is a CRD that names a kind.
    pub fn of(object: &Object) -> Option<Self> {
        let outline = CrdOutline::of(object)?;
        Some(Self {
            group_kind: outline.group_kind()?,
            plural: outline.names["plural"].as_str()?.to_owned(),
            namespaced: outline.is_namespaced(),
            versions: outline.served_versions().collect(),
        })
    }
}

/// A CRD's `spec`. The fields are untyped, because it is for the server to refuse a wrong type.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct CrdOutline {
    pub names: Value,
    pub conversion: Value,
    group: Value,
    scope: Value,
    versions: Option<Vec<Version>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    name: Value,
    served: Value,
}

impl CrdOutline {
    pub fn of(object: &Object) -> Option<Self> {
        #[derive(Deserialize)]
        struct Crd {
            spec: CrdOutline,
        }
        let Crd { spec } = object.is_crd().then(|| parse_json(object.json.as_bytes()).ok())??;
        Some(spec)
    }

    pub fn group_kind(&self) -> Option<GroupKind> {
        Some(GroupKind::new(self.group.as_str()?, self.names["kind"].as_str()?))
    }

    pub fn is_namespaced(&self) -> bool {
        self.scope != "Cluster"
    }

    pub fn served_versions(&self) -> impl Iterator<Item = String> {
        let served = self.versions.iter().flatten().filter(|version| version.served == true);
        served.filter_map(|version| Some(version.name.as_str()?.to_owned()))
    }
}
