//! The revision that the `ref` of a source selects.

use serde_json::Value;

use crate::sources::fetch::{GitRevision, OciRevision};

/// Flux takes the first of `commit`, `name`, `semver`, `tag` and `branch` that is set.
pub(super) fn git_revision(reference: &Value) -> GitRevision {
    let named = |key, prefix| Some(GitRevision::Named(format!("{prefix}{}", field(reference, key)?)));
    let semver = || field(reference, "semver").map(GitRevision::Semver);
    let found = named("commit", "")
        .or_else(|| named("name", ""))
        .or_else(semver)
        .or_else(|| named("tag", "refs/tags/"));
    found.or_else(|| named("branch", "refs/heads/")).unwrap_or(GitRevision::Named("refs/heads/master".into()))
}

pub(super) fn oci_revision(reference: &Value) -> OciRevision {
    let found = field(reference, "digest")
        .map(OciRevision::Digest)
        .or_else(|| field(reference, "semver").map(OciRevision::Semver));
    found.unwrap_or_else(|| OciRevision::Tag(field(reference, "tag").unwrap_or("latest".into())))
}

fn field(value: &Value, key: &str) -> Option<String> {
    value[key].as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}
