//! Whether a refusal is the fault of the object or of the server.

use super::admission::{policy_denial, without_object_name};
use super::phrases::{INTERNAL_ERROR, TOO_LARGE, TYPED_PATCH};
use super::webhooks::{conversion_failure, is_unanswered, patch_failure, webhook_denial};
use crate::model::status::{Blame, Status};

/// How the 500s begin that are the object's fault. Server-side apply and strategic merge return plain Go errors:
/// <https://github.com/kubernetes/apimachinery/blob/master/pkg/util/managedfields/internal/structuredmerge.go>
/// <https://github.com/kubernetes/apimachinery/blob/master/pkg/util/strategicpatch/patch.go>
const OBJECT_FAULTS: &[&str] = &[
    TYPED_PATCH,
    "failed to create typed live object",
    "failed to create manager for existing fields",
    "failed to convert new object",
    "failed to convert live object",
    "failed to merge config",
    "failed to prune fields",
    "failed to compare objects",
    "failed to convert merged object",
    "failed to convert to unversioned",
    "failed to convert new typed object",
    "map: ",
    "unknown patch type",
    "list element types are not identical",
    "The order in patch list",
    "The item in patch list",
    "unable to find api field in struct",
    "merging an object in json but",
    "cannot merge lists without merge key",
    "no elements in any of the given slices",
    "expected a ",
    "expected slice",
    "invalid type",
    "cannot restore ",
    "failed to allocate requested HealthCheck NodePort",
    "failed to allocate a nodePort",
    "resourceVersion should not be set on objects to be created",
];

/// How the 500s begin that pass when the server is asked again.
const BUSY: &[&str] = &[
    "etcdserver:",
    "rpc error:",
    "context deadline exceeded",
    "context canceled",
    "Timeout:",
    "StorageError:",
    "resource quota evaluation timed out",
    "failed to allocate a serviceIP",
];

pub(crate) fn blame(status: &Status) -> Blame {
    let message = status.message.strip_prefix(INTERNAL_ERROR).unwrap_or(&status.message);
    let begins = |phrases: &[&str]| phrases.iter().any(|phrase| message.starts_with(phrase));
    let is_starting = || {
        let reason = without_object_name(message);
        reason == "not yet ready to handle request"
            || policy_denial(reason).is_some_and(|(_, words)| {
                words.starts_with("failed to configure")
                    && words.ends_with("not yet synced to use for admission")
            })
    };
    if let Some(failure) = conversion_failure(status) {
        return if is_unanswered(failure) { Blame::FailedServer } else { Blame::Object };
    }
    match status.code {
        // A webhook chooses the code of its denial.
        _ if webhook_denial(&status.message).is_some() => Blame::Object,
        // After a time-out the write may have happened, so it must not be repeated.
        504 => Blame::FailedServer,
        401 | 429 | 501.. => Blame::BusyServer,
        403 | 422 if is_starting() => Blame::BusyServer,
        500 if begins(OBJECT_FAULTS) || begins(TOO_LARGE) || patch_failure(status).is_some() => Blame::Object,
        500 if begins(BUSY) => Blame::BusyServer,
        500 => Blame::FailedServer,
        _ => Blame::Object,
    }
}
