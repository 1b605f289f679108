//! The words with which the server passes on the answer of a webhook, or says that it got none.

use super::phrases::INTERNAL_ERROR;
use crate::model::status::{ADMISSION_WEBHOOK, Status};

pub(super) const CONVERSION_WEBHOOK: &str = "conversion webhook for ";

/// How client-go says that a conversion webhook gave no usable answer. Any other text is the webhook's own.
const FAILED_CALLS: &[&str] = &[
    "Post \"",
    "the server ",
    "an error on the server ",
    "converted object",
    "returned ",
    "no response",
    "expected ",
];

/// Cuts the denial of an admission webhook before the webhook's own words:
/// <https://github.com/kubernetes/apiserver/blob/master/pkg/admission/plugin/webhook/errors/statuserror.go>
pub(super) fn webhook_denial(message: &str) -> Option<(&str, &str)> {
    let (_, rest) = message.strip_prefix(ADMISSION_WEBHOOK)?.split_once('"')?;
    let words = rest.strip_prefix(" denied the request")?.trim_start_matches([':', ' ']);
    Some(message.split_at(message.len() - words.len()))
}

/// Why a conversion webhook did not convert. Server-side apply and storage put words of their own in front.
pub(super) fn conversion_failure(status: &Status) -> Option<&str> {
    let (_, rest) = status.message.split_once(CONVERSION_WEBHOOK).filter(|_| status.code == 500)?;
    let after_kind = rest.split_once(", Kind=")?.1.split_once(' ')?.1;
    Some(after_kind.strip_prefix("failed: ").unwrap_or(after_kind))
}

/// Whether a conversion webhook gave no answer at all. `failure` is from [`conversion_failure`].
pub(super) fn is_unanswered(failure: &str) -> bool {
    FAILED_CALLS.iter().any(|opening| failure.starts_with(opening))
}

/// Why the JSON patch of a mutating webhook does not fit the object. A cluster then refuses it, whatever the failure policy:
/// <https://github.com/kubernetes/apiserver/blob/master/pkg/admission/plugin/webhook/mutating/dispatcher.go>
pub(super) fn patch_failure(status: &Status) -> Option<&str> {
    let words = status.message.strip_prefix(INTERNAL_ERROR).filter(|_| status.code == 500)?;
    let (operation, _) = words.split_once(" operation does not apply: ")?;
    ["add", "remove", "replace", "move", "copy", "test"].contains(&operation).then_some(words)
}

/// The name of the admission webhook that the server could not call.
pub(crate) fn failed_webhook(status: &Status) -> Option<&str> {
    let rest = status.message.strip_prefix(INTERNAL_ERROR)?.strip_prefix("failed calling webhook \"")?;
    Some(rest.split_once('"')?.0)
}

/// Whether the server got as far as asking its egress proxy for a connection, and was refused.
pub(crate) fn is_refused_by_proxy(status: &Status) -> bool {
    status.message.contains("proxy error from ")
}
