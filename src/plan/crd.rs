//! The few things that planning needs to know of a CRD.

use std::sync::Arc;

use serde_json::Value;

use crate::manifest::{
    CrdOutline, GroupKind, Object, SCHEMA_FILE_ANNOTATION, TEMPLATE_ANNOTATION, items, sops,
};
use crate::model::{ObjectRef, Patching, Resource, ServiceRef};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Crd {
    pub name: String,
    pub group_kind: GroupKind,
    plural: String,
    namespaced: bool,
    pub served: Vec<String>,
    /// Within a group, plural, singular and short names must all differ, and so must kinds.
    resource_names: Vec<String>,
    kind_names: Vec<String>,
    pub converts_by_webhook: bool,
    conversion_service: Option<ServiceRef>,
    /// Its resources reach the cluster still encrypted, for an operator to decrypt.
    pub declares_sops: bool,
    /// The file of `--schemas` that it was made from. Its scope, names and versions are then guesses.
    pub schema_file: Option<String>,
    /// The name of the ConstraintTemplate that it was made from.
    pub template: Option<String>,
}

impl Crd {
    pub fn of(object: &Object) -> Option<Self> {
        let spec = CrdOutline::of(object)?;
        let name = |field: &str| spec.names[field].as_str().map(str::to_owned);
        let (kind, plural) = (name("kind")?, name("plural").unwrap_or_default());
        let short_names =
            items(&spec.names["shortNames"]).iter().filter_map(Value::as_str).map(str::to_owned);
        Some(Self {
            name: object.name.clone().filter(|name| ObjectRef::fits_url(name))?,
            group_kind: spec.group_kind()?,
            namespaced: spec.is_namespaced(),
            served: spec.served_versions().collect(),
            resource_names: short_names
                .chain([plural.clone(), name("singular").unwrap_or_else(|| kind.to_lowercase())])
                .collect(),
            kind_names: vec![name("listKind").unwrap_or_else(|| format!("{kind}List")), kind],
            converts_by_webhook: spec.conversion["strategy"] == "Webhook",
            conversion_service: ServiceRef::called_by(&spec.conversion["webhook"]["clientConfig"]),
            declares_sops: sops::has_sops_key(object),
            schema_file: object.annotation(SCHEMA_FILE_ANNOTATION),
            template: object.annotation(TEMPLATE_ANNOTATION),
            plural,
        })
    }

    /// Whether it has a conversion webhook that none of these Services serves.
    pub fn lacks_conversion(&self, services: &[ServiceRef]) -> bool {
        self.converts_by_webhook
            && !self.conversion_service.as_ref().is_some_and(|own| services.contains(own))
    }

    /// Its resources, one for each served version.
    pub fn resources(&self) -> impl Iterator<Item = Arc<Resource>> {
        self.served.iter().map(|version| {
            Arc::new(Resource {
                api_version: format!("{}/{version}", self.group_kind.group),
                kind: self.group_kind.kind.clone(),
                plural: self.plural.clone(),
                namespaced: self.namespaced,
                patching: Patching::Merge,
            })
        })
    }

    /// The server reports a clash of names only once both CRDs are stored.
    pub fn may_clash_with(&self, other: &Self) -> bool {
        let share = |ours: &[String], theirs: &[String]| ours.iter().any(|name| theirs.contains(name));
        self.group_kind.group == other.group_kind.group
            && self.name != other.name
            && (share(&self.resource_names, &other.resource_names)
                || share(&self.kind_names, &other.kind_names))
    }
}
