//! Whether Helm takes over an object that is in no manifest of its release.
//! <https://github.com/helm/helm/blob/v4.2.0/pkg/action/validate.go>

use crate::manifest::{Object, ObjectId, SYSTEM_NAMESPACES};
use crate::model::Adoption;

pub(super) fn adopts(adoption: &Adoption, live: &Object) -> bool {
    let Adoption::Labelled(release) = adoption else { return true };
    let metadata = &live.value()["metadata"];
    let [name, namespace] = ["meta.helm.sh/release-name", "meta.helm.sh/release-namespace"]
        .map(|key| metadata["annotations"][key].as_str());
    metadata["labels"]["app.kubernetes.io/managed-by"] == "Helm"
        && match release {
            Some(release) => name == Some(&release.name) && namespace == Some(&release.namespace),
            None => name.is_some() && namespace.is_some(),
        }
}

/// Whether Kubernetes itself creates the object.
pub(super) fn is_built_in(id: &ObjectId) -> bool {
    match id.group_kind.as_strs() {
        ("", "Namespace") => SYSTEM_NAMESPACES.contains(&id.name.as_str()),
        ("", "ServiceAccount") => id.name == "default",
        ("", "ConfigMap") => id.name == "kube-root-ca.crt",
        _ => false,
    }
}
