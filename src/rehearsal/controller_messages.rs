//! The wording of the scheduler and the controllers, without the counts and Pod names that differ from run to run.

use super::placement::Cause;

/// One reason for which the scheduler has ruled Nodes out.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reason {
    pub text: String,
    pub kind: ReasonKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ReasonKind {
    /// Labels, taints and cordons, which no other Pod changes.
    Node,
    /// The Node cannot reach a bound volume.
    VolumeElsewhere,
    /// No volume is there to bind, or can be made there.
    NoVolume,
    /// A claim is missing or unbound.
    Claim,
    /// Requests, host ports, affinity, spread and ReadWriteOncePod claims, which depend on other Pods.
    Room,
    Other,
}

const KINDS: [(&str, ReasonKind); 19] = [
    ("didn't match Pod's node affinity/selector", ReasonKind::Node),
    ("didn't satisfy plugin(s)", ReasonKind::Node),
    ("pod affinity terms conflict", ReasonKind::Node),
    ("had untolerated taint", ReasonKind::Node),
    ("were unschedulable", ReasonKind::Node),
    ("(missing required label)", ReasonKind::Node),
    ("had volume node affinity conflict", ReasonKind::VolumeElsewhere),
    ("didn't match PersistentVolume's node affinity", ReasonKind::VolumeElsewhere),
    ("had no available volume zone", ReasonKind::VolumeElsewhere),
    ("didn't find available persistent volumes to bind", ReasonKind::NoVolume),
    ("pod has unbound immediate PersistentVolumeClaims", ReasonKind::Claim),
    ("persistentvolumeclaim \"", ReasonKind::Claim),
    ("Insufficient ", ReasonKind::Room),
    ("Too many pods", ReasonKind::Room),
    ("didn't have free ports", ReasonKind::Room),
    ("anti-affinity rules", ReasonKind::Room),
    ("ReadWriteOncePod access mode", ReasonKind::Room),
    ("didn't match pod affinity rules", ReasonKind::Room),
    ("didn't match pod topology spread constraints", ReasonKind::Room),
];

/// Splits a message such as `0/3 nodes are available: 1 Insufficient cpu, 2 node(s) were unschedulable. preemption: …`.
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.0/pkg/scheduler/framework/types.go> (`FitError`)
pub(super) fn reasons(message: &str) -> Vec<Reason> {
    let list = message.split_once("nodes are available: ").map_or(message, |(_, list)| list);
    let list = list.split_once(". ").map_or(list, |(list, _)| list).trim_end_matches('.');
    let reasons = list.split(", ").map(|item| {
        let text = item.trim_start_matches(|c: char| c.is_ascii_digit()).trim_start();
        let kind =
            KINDS.iter().find(|(words, _)| text.contains(words)).map_or(ReasonKind::Other, |(_, kind)| *kind);
        Reason { text: text.to_owned(), kind }
    });
    let mut reasons: Vec<_> = reasons.collect();
    reasons.sort();
    reasons
}

/// The scheduler's words for a cause that depends on other Pods. It stops at a Node's first failing filter, so which
/// of them one run prints depends on where those Pods went.
pub(super) fn reason_for(cause: &Cause) -> String {
    let words = match cause {
        Cause::Resource(resource) if resource == "pods" => "Too many pods",
        Cause::Resource(resource) => return format!("Insufficient {resource}"),
        Cause::HostPort(_) => "node(s) didn't have free ports for the requested pod ports",
        Cause::AntiAffinity(_) => "node(s) didn't match pod anti-affinity rules",
        Cause::Repelled => "node(s) didn't satisfy existing pods anti-affinity rules",
        Cause::Affinity(_) => "node(s) didn't match pod affinity rules",
        Cause::Spread(_) => "node(s) didn't match pod topology spread constraints",
        Cause::Volume(_) => "node(s) didn't match PersistentVolume's node affinity",
        Cause::ClaimInUse(_) => {
            "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode"
        }
        Cause::NodeSelector(_) | Cause::NodeAffinity => "node(s) didn't match Pod's node affinity/selector",
        Cause::Taint => "node(s) had untolerated taint",
        Cause::Cordon => "node(s) were unschedulable",
    };
    words.to_owned()
}

/// Those of `reasons` that are about `cause`, which keeps the Pod from every Node whatever other Pods there are.
pub(super) fn quote(reasons: &[Reason], cause: &Cause) -> String {
    let usual = reason_for(cause);
    let is_about_it = |reason: &&Reason| match reason.kind {
        ReasonKind::Node => reason.text.starts_with(&usual),
        ReasonKind::VolumeElsewhere => matches!(cause, Cause::Volume(_)),
        _ => false,
    };
    let quoted: Vec<_> = reasons.iter().filter(is_about_it).map(|reason| reason.text.as_str()).collect();
    if quoted.is_empty() { usual } else { quoted.join(", ") }
}

/// The server's refusal of a controller's create, without the object's name and a quota's usage.
pub(super) fn refusal(message: &str) -> String {
    let words = message.split_once("\" is forbidden: ").map_or(message, |(_, words)| words);
    match words
        .split_once(", used: ")
        .and_then(|(start, rest)| Some((start, rest.split_once(", limited: ")?.1)))
    {
        Some((start, limit)) => format!("{start}, limited: {limit}"),
        None => words.to_owned(),
    }
}

/// The name and the first resource of `exceeded quota: NAME, requested: RESOURCE=AMOUNT`.
pub(super) fn exceeded_quota(refusal: &str) -> Option<(&str, &str)> {
    let (name, requested) = refusal.strip_prefix("exceeded quota: ")?.split_once(", requested: ")?;
    let (resource, _) = requested.split_once('=')?;
    Some((name, resource.trim_start_matches("requests.").trim_start_matches("limits.")))
}

/// Whether admission has yet to hear of a quota's usage.
pub(super) fn is_usage_unknown(refusal: &str) -> bool {
    refusal.starts_with("status unknown for quota")
}

/// Whether a StatefulSet's `FailedCreate` event is about a claim, and not a Pod.
pub(super) fn is_about_claim(event: &str) -> bool {
    event.to_lowercase().starts_with("create claim ") || event.contains("failed to create PVC")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_reason_for_the_cause_is_quoted_and_without_counts() {
        let found = reasons(
            "0/6 nodes are available: 1 Insufficient cpu, 2 node(s) had untolerated taint {example.com/team: stock}, \
             3 node(s) didn't match Pod's node affinity/selector. preemption: 0/6 nodes are available: 6 No victims.",
        );
        let kinds: Vec<_> = found.iter().map(|reason| reason.kind).collect();
        assert_eq!(kinds, [ReasonKind::Room, ReasonKind::Node, ReasonKind::Node]);
        assert_eq!(quote(&found, &Cause::Taint), "node(s) had untolerated taint {example.com/team: stock}");
        assert_eq!(quote(&found, &Cause::NodeAffinity), "node(s) didn't match Pod's node affinity/selector");
    }

    #[test]
    fn a_refusal_names_neither_the_pod_nor_the_usage() {
        let message = refusal(
            "pods \"web-x7k2p\" is forbidden: exceeded quota: budget, requested: limits.cpu=1, used: limits.cpu=2, limited: limits.cpu=2",
        );
        assert_eq!(message, "exceeded quota: budget, requested: limits.cpu=1, limited: limits.cpu=2");
        assert_eq!(exceeded_quota(&message), Some(("budget", "cpu")));
    }
}
