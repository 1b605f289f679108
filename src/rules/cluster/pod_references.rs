//! The Secrets, ConfigMaps and PersistentVolumeClaims without which a Pod does not start.

use serde_json::Value;

use super::field_pattern::fields_at;
use crate::manifest::{FieldPath, Object, items};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::IntoStaticStr)]
pub(in crate::rules) enum Kind {
    Secret,
    ConfigMap,
    PersistentVolumeClaim,
}

pub(in crate::rules) struct PodReference<'a> {
    pub kind: Kind,
    pub name: &'a str,
    pub path: FieldPath,
    pub keys: Vec<(FieldPath, &'a str)>,
}

/// Where a Pod's spec names another object: the path (`*` is every item), the naming field, the kind.
const REFERENCES: &[(&str, &str, Kind)] = &[
    ("initContainers.*.env.*.valueFrom.secretKeyRef", "name", Kind::Secret),
    ("initContainers.*.env.*.valueFrom.configMapKeyRef", "name", Kind::ConfigMap),
    ("initContainers.*.envFrom.*.secretRef", "name", Kind::Secret),
    ("initContainers.*.envFrom.*.configMapRef", "name", Kind::ConfigMap),
    ("containers.*.env.*.valueFrom.secretKeyRef", "name", Kind::Secret),
    ("containers.*.env.*.valueFrom.configMapKeyRef", "name", Kind::ConfigMap),
    ("containers.*.envFrom.*.secretRef", "name", Kind::Secret),
    ("containers.*.envFrom.*.configMapRef", "name", Kind::ConfigMap),
    ("volumes.*.secret", "secretName", Kind::Secret),
    ("volumes.*.configMap", "name", Kind::ConfigMap),
    ("volumes.*.projected.sources.*.secret", "name", Kind::Secret),
    ("volumes.*.projected.sources.*.configMap", "name", Kind::ConfigMap),
    ("volumes.*.csi.nodePublishSecretRef", "name", Kind::Secret),
    ("volumes.*.persistentVolumeClaim", "claimName", Kind::PersistentVolumeClaim),
];

/// `spec` is the path of the Pod spec within `object`.
pub(in crate::rules) fn needs<'a>(object: &'a Value, spec: &FieldPath) -> Vec<PodReference<'a>> {
    let mut needs = Vec::new();
    for &(pattern, field, kind) in REFERENCES {
        for (path, reference) in fields_at(object, spec, pattern) {
            let Some(name) = reference[field].as_str().filter(|_| reference["optional"] != true) else {
                continue;
            };
            // A `volumeClaimTemplates` entry takes the place of a volume of its name.
            let volume =
                path.split_last().and_then(|(volume, _)| volume.get(object)).map(|volume| &volume["name"]);
            if items(&object["spec"]["volumeClaimTemplates"])
                .iter()
                .any(|template| Some(&template["metadata"]["name"]) == volume)
            {
                continue;
            }
            let keys = ["key", "items.*.key"].iter().flat_map(|pattern| fields_at(object, &path, pattern));
            let keys = keys.filter_map(|(path, key)| Some((path, key.as_str()?))).collect();
            needs.push(PodReference { kind, name, path: path.key(field), keys });
        }
    }
    needs
}

/// The name of the Secret that a well-known controller makes for `object`.
pub(in crate::rules) fn secret_made_for(object: &Object) -> Option<String> {
    let field = match object.group_kind().as_strs() {
        ("cert-manager.io", "Certificate") => "spec.secretName",
        ("external-secrets.io", "ExternalSecret") => "spec.target.name",
        ("bitnami.com", "SealedSecret") => "metadata.name",
        _ => return None,
    };
    FieldPath::of(field)
        .get(&object.value())
        .and_then(Value::as_str)
        .map(str::to_owned)
        .or_else(|| object.name.clone())
}
