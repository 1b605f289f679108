//! The labels and annotations that each Flux controller adds to the objects that it applies.

use serde_json::Value;

use crate::manifest::text;
use crate::model::{Document, UnitId};

/// Adds `commonMetadata`, and the labels that name the deploy unit.
pub(super) fn add(document: &mut Document, spec: &Value, deploy_unit: &UnitId) {
    for map in ["labels", "annotations"] {
        let entries = spec["commonMetadata"][map].as_object().into_iter().flatten();
        document.set_metadata(map, entries.map(|(key, value)| (key.as_str(), text(value))));
    }
    let (domain, namespace, name) = match deploy_unit {
        UnitId::Kustomization { namespace, name } => ("kustomize.toolkit.fluxcd.io", namespace, name),
        UnitId::HelmRelease { namespace, name } => ("helm.toolkit.fluxcd.io", namespace, name),
        UnitId::ResourceSet { namespace, name } => ("resourceset.fluxcd.controlplane.io", namespace, name),
        _ => return,
    };
    let key = |key| format!("{domain}/{key}");
    document.set_metadata("labels", [(key("name").as_str(), name.as_str()), (&key("namespace"), namespace)]);
}
