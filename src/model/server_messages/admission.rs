//! The words of the admission plugins: RBAC, policies, quotas and Pod Security.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::phrases::pattern;
use crate::manifest::{FieldPath, items};
use crate::model::status::Status;

pub(super) const POD_SECURITY: &str = "violates PodSecurity";

/// Turns `pods "web" is forbidden: why` into `why`.
pub(crate) fn without_object_name(message: &str) -> &str {
    static FORBIDDEN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^[A-Za-z0-9.-]+ ("([^"\\]|\\.)*" )?is forbidden: "#));
    &message[FORBIDDEN.find(message).map_or(0, |found| found.end())..]
}

/// Why a user may not write a role or a binding, although the verb is allowed. A missing role is such a reason:
/// <https://kubernetes.io/docs/reference/access-authn-authz/rbac/#privilege-escalation-prevention-and-bootstrapping>.
pub(crate) fn escalation(status: &Status) -> Option<String> {
    let reason = without_object_name(&status.message);
    match status.code {
        404 => {
            Some(format!("{reason}, and only a user who may bind that role can refer to it before it exists"))
        }
        _ => (reason.contains("is attempting to grant") || reason.contains("must have cluster-admin"))
            .then(|| reason.replace('\n', " ")),
    }
}

/// The name of the admission policy that denies, and its own words.
pub(super) fn policy_denial(reason: &str) -> Option<(&str, &str)> {
    let (_, rest) = reason.split_once(" '").filter(|(kind, _)| {
        ["ValidatingAdmissionPolicy", "MutatingAdmissionPolicy", "policy"].contains(kind)
    })?;
    Some((rest.split_once('\'')?.0, rest.split_once(" denied request: ")?.1))
}

/// Reads `exceeded quota: NAME, requested: a=1,b=2, used: …`.
pub(super) fn requested_amounts(reason: &str) -> Option<Vec<(String, String)>> {
    let (list, _) =
        reason.strip_prefix("exceeded quota: ")?.split_once(", requested: ")?.1.split_once(", used: ")?;
    list.split(',')
        .map(|pair| pair.split_once('=').map(|(resource, amount)| (resource.to_owned(), amount.to_owned())))
        .collect()
}

/// Pod Security names no field, but it quotes the container or volume, or spells out a host option.
pub(super) fn pod_security_field(message: &str, pod: &Value) -> FieldPath {
    let spec = FieldPath::of("spec");
    let (_, violations) = message.split_once(POD_SECURITY).unwrap_or_default();
    let options =
        ["hostNetwork", "hostPID", "hostIPC"].map(|option| (format!("{option}=true"), spec.key(option)));
    let named = [("initContainers", "container"), ("containers", "container"), ("volumes", "volume")]
        .into_iter()
        .flat_map(|(list, noun)| {
            let (spec, all) = (&spec, items(&pod["spec"][list]));
            all.iter().enumerate().flat_map(move |(index, item)| {
                ["", "s"]
                    .map(|plural| (format!("{noun}{plural} {}", item["name"]), spec.key(list).index(index)))
            })
        });
    let mentions =
        options.into_iter().chain(named).filter_map(|(words, path)| Some((violations.find(&words)?, path)));
    let Some((at, path)) = mentions.min() else { return spec };
    let violation = violations[at..].split(')').next().unwrap_or_default();
    let within = [("securityContext", "securityContext"), ("hostPort", "ports")]
        .into_iter()
        .find(|(words, _)| violation.contains(words));
    within.map(|(_, key)| path.key(key)).filter(|inner| inner.get(pod).is_some()).unwrap_or(path)
}

/// The level and the violations, which a workload's warning and the refusal of its Pod have in common.
pub(crate) fn pod_security_violations(text: &str) -> Option<&str> {
    without_object_name(text)
        .strip_prefix(POD_SECURITY)
        .or_else(|| text.strip_prefix("would violate PodSecurity"))
}
