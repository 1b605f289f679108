//! The built-in APIs that a check can do without.
//!
//! A third of kube-apiserver's start goes on OpenAPI documents for each API that it serves.

use std::collections::HashSet;

use super::Check;
use super::plan::is_built_in_group;
use crate::binaries::KubernetesVersion;
use crate::manifest::Document;
use crate::source::Documents;

/// APIs that the server itself does not use, with the first release that starts without each.
const OPTIONAL: &[(&str, u32)] = &[
    ("apps/v1", 32),
    ("authentication.k8s.io/v1", 32),
    ("authorization.k8s.io/v1", 32),
    ("autoscaling/v1", 32),
    ("autoscaling/v2", 32),
    ("batch/v1", 32),
    ("certificates.k8s.io/v1", 32),
    ("events.k8s.io/v1", 32),
    ("flowcontrol.apiserver.k8s.io/v1", 32),
    ("node.k8s.io/v1", 32),
    ("policy/v1", 32),
    ("rbac.authorization.k8s.io/v1", 32),
    ("resource.k8s.io/v1", 34),
];

/// A later release may need one of them, and would then never become ready.
const NEWEST_TESTED: u32 = 34;

/// None where anything could turn out to need the whole server.
pub(super) fn of(check: &Check, version: KubernetesVersion, documents: &Documents) -> Vec<&'static str> {
    let objects: Vec<_> = documents.parts().into_iter().flatten().filter_map(Document::object).collect();
    let groups: HashSet<_> = objects.iter().map(|object| object.group_kind().group).collect();
    let defined: HashSet<_> = objects.iter().filter_map(|object| object.defined_group()).collect();
    let is_plain = !check.complete
        && check.server.apiserver_flags.is_empty()
        && check.server.binaries.bin_dir.is_none()
        && version.minor() <= NEWEST_TESTED
        // A policy or a quota can name any kind, and explaining an unknown kind takes the whole list.
        && !objects.iter().any(|object| object.kind.ends_with("AdmissionPolicy") || object.kind == "ResourceQuota")
        && groups.iter().all(|group| is_built_in_group(group) || defined.contains(group.as_str()));
    let is_unused = |api: &str| !groups.contains(api.split('/').next().unwrap_or(api));
    OPTIONAL
        .iter()
        .filter(|(api, since)| is_plain && version.minor() >= *since && is_unused(api))
        .map(|(api, _)| *api)
        .collect()
}
