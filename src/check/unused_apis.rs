//! The built-in APIs that a check can do without.
//!
//! A third of kube-apiserver's start goes on OpenAPI documents for each API that it serves.

use std::collections::HashSet;

use super::Check;
use super::plan::{Role, is_built_in_group};
use crate::binaries::KubernetesVersion;
use crate::manifest::Object;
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
    let kinds: HashSet<_> = documents.objects().map(Object::group_kind).collect();
    let groups: HashSet<_> = kinds.iter().map(|kind| kind.group.as_str()).collect();
    let defined = documents.defined_groups();
    let is_plain = !check.complete
        && check.server.apiserver_flags.is_empty()
        && check.server.binaries.bin_dir.is_none()
        && version.minor() <= NEWEST_TESTED
        // A policy or a quota can name any kind, and explaining an unknown kind takes the whole list.
        && !kinds.iter().any(|kind| matches!(Role::of(kind), Role::Policy(_) | Role::Quota))
        && groups.iter().all(|group| is_built_in_group(group) || defined.contains(group));
    let is_unused = |api: &str| !groups.contains(api.split('/').next().unwrap_or(api));
    OPTIONAL
        .iter()
        .filter(|(api, since)| is_plain && version.minor() >= *since && is_unused(api))
        .map(|(api, _)| *api)
        .collect()
}
