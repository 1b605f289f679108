//! Adds custom kinds to the discovery of Helm's server.

use std::collections::{BTreeSet, HashSet};

use serde_json::json;

use crate::execute::resources;
use crate::manifest::{GroupKind, ServedKind};
use crate::model::{ApplyMethod, Resource};
use crate::plan::is_built_in_group;
use crate::testenv::{ApiError, Client, Effect};

/// Helm reads only discovery, so a CRD without a schema is enough, at a fraction of the cost.
pub(super) async fn serve(client: &Client, kinds: &[ServedKind]) -> Result<(), ApiError> {
    let crds = resources::crds();
    let mut served = client.all_resources().await?;
    let mut awaited = Vec::new();
    for wanted in kinds {
        let GroupKind { group, kind } = &wanted.group_kind;
        let namesakes: Vec<_> =
            served.iter().filter(|resource| resource.group_kind() == wanted.group_kind).cloned().collect();
        let mut versions: BTreeSet<_> =
            namesakes.iter().filter_map(|resource| resource.api_version.rsplit('/').next()).collect();
        let is_reserved = group.ends_with(".k8s.io") && is_built_in_group(group);
        let Some(new) =
            wanted.versions.iter().find(|version| !is_reserved && !versions.contains(version.as_str()))
        else {
            continue;
        };
        versions.extend(wanted.versions.iter().map(String::as_str));
        let (plural, namespaced) = namesakes
            .first()
            .map_or((&wanted.plural, wanted.namespaced), |known| (&known.plural, known.namespaced));
        // A CRD whose plural is taken would never be established.
        if served
            .iter()
            .any(|other| other.plural == *plural && other.group_kind().group == *group && other.kind != *kind)
        {
            continue;
        }
        let schema =
            json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let listed: Vec<_> = versions
            .iter()
            .map(|name| json!({"name": name, "served": true, "storage": name == new, "schema": schema}))
            .collect();
        let name = format!("{plural}.{group}");
        let crd = json!({
            "apiVersion": crds.api_version, "kind": crds.kind,
            "metadata": {"name": name, "annotations": {"api-approved.kubernetes.io": "unapproved"}},
            "spec": {"group": group, "scope": if namespaced { "Namespaced" } else { "Cluster" }, "names": {"kind": kind, "plural": plural}, "versions": listed},
        });
        if client
            .for_setup()
            .create(ApplyMethod::ServerSide, &crds.object("", Some(&name)), &crd, Effect::Store)
            .await?
            .is_success()
        {
            let resource = if namespaced { Resource::namespaced } else { Resource::cluster_wide };
            served
                .extend(versions.iter().map(|version| resource(&format!("{group}/{version}"), kind, plural)));
            awaited.push((format!("{group}/{new}"), kind.clone()));
        }
    }
    let listed = || async {
        let all: HashSet<_> = client
            .all_resources()
            .await?
            .iter()
            .map(|resource| (resource.api_version.clone(), resource.kind.clone()))
            .collect();
        Ok(awaited.iter().all(|kind| all.contains(kind)).then_some(()))
    };
    client.poll("the CRDs that charts use to appear in discovery", listed).await
}
