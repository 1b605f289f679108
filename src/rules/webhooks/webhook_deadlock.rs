//! `webhook-deadlock`: a webhook that fails closed must admit the Pods that serve it, so once they are gone none starts.

use std::collections::{HashMap, HashSet};

use super::fail_closed::WebhookServer;
use crate::manifest::FieldPath;
use crate::model::{Diagnostic, Rule, RuleFindings, StateIndex};
use crate::rules::cluster::Cluster;
use crate::rules::cluster::digraph::Reachability;
use crate::rules::cluster::webhooks::Webhook;

/// No Pod of the webhook server at `blocked` is created unless `webhook` of the webhook server at `by` answers.
struct Block<'c, 'a> {
    blocked: usize,
    by: usize,
    webhook: &'c Webhook<'a>,
}

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let servers = WebhookServer::configured_in(cluster);
    let blocks = blocks(cluster, &servers);
    let graph = Reachability::of(servers.len(), blocks.iter().map(|block| (block.blocked, block.by)));
    let mut reported = HashSet::new();
    // A webhook server that blocks itself comes first, as the simpler thing to explain.
    let (own, mutual): (Vec<_>, Vec<_>) = blocks.iter().partition(|block| block.blocked == block.by);
    for &Block { blocked, by, webhook } in own.into_iter().chain(mutual) {
        let owner = servers[blocked].running()[0].owner;
        let is_checked = webhook.source.checked_document().or(owner.checked_document()).is_some();
        let is_new = |reported: &mut HashSet<_>| reported.insert(graph.rank(by)) || blocked == by;
        if !(graph.leads_to(by, blocked) && is_checked && is_new(&mut reported)) {
            continue;
        }
        let role = match blocked == by {
            true => "which serve it".to_owned(),
            false => format!(
                "which serve {}, without which the Pods behind {} are not admitted either",
                servers[blocked].webhooks[0], servers[by].service
            ),
        };
        let message = format!(
            "{webhook} fails closed and must admit the Pods of {owner}, {role}; once they are gone, none can be created"
        );
        let help = [
            "leave their namespace out with a namespaceSelector, or the Pods with an objectSelector",
            "no retry or rollback recovers from this; somebody must delete the webhook's configuration",
        ];
        findings.add_between(
            webhook.source.at(webhook.field.key("rules"), "the webhook's rules"),
            owner.at(FieldPath::of("metadata.name"), "the workload whose Pods it matches"),
            Diagnostic::new(Rule::WebhookDeadlock, message).about(&servers[blocked].service).with_help(help),
        );
    }
}

fn blocks<'c, 'a>(cluster: &'c Cluster<'a>, servers: &[WebhookServer<'c, 'a>]) -> Vec<Block<'c, 'a>> {
    let running: Vec<_> = servers.iter().map(WebhookServer::running).collect();
    // A server is blocked only if all its workloads are matched, so it is enough to index it by the first.
    let mut by_first = HashMap::<StateIndex, Vec<usize>>::new();
    for (position, first) in running.iter().enumerate().filter_map(|(at, pods)| Some((at, pods.first()?))) {
        by_first.entry(first.owner.index).or_default().push(position);
    }
    let mut blocks = Vec::new();
    for (by, server) in servers.iter().enumerate() {
        let mut matched = server.intercepted(cluster);
        matched.retain(|it| it.write.is_pod() && cluster.webhooks().gets_creation(it.webhook, it.write));
        let (owners, mut seen) =
            (HashSet::<_>::from_iter(matched.iter().map(|it| it.write.object.index)), HashSet::new());
        for it in matched.iter().filter(|it| seen.insert(it.write.object.index)) {
            let candidates = by_first.get(&it.write.object.index).into_iter().flatten();
            let blocked =
                candidates.filter(|at| running[**at].iter().all(|pods| owners.contains(&pods.owner.index)));
            blocks.extend(blocked.map(|&blocked| Block { blocked, by, webhook: it.webhook }));
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::check;
    use crate::rules::testing::Scenario;
    use crate::rules::testing::webhooks::WebhookParts;

    const FOUND: &str = "warning ValidatingWebhookConfiguration webhooks[0].rules";

    fn sparing(app: &str) -> String {
        format!("objectSelector: {{matchExpressions: [{{key: app, operator: NotIn, values: [{app}]}}]}}")
    }

    #[test]
    fn a_gate_must_spare_its_own_pods() {
        let outside = "namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [default]}]}";
        for (resource, webhook, spec, fires) in [
            ("pods", "", "", true),
            ("'*'", "", "", true),
            ("pods", &sparing("other"), "", true),
            ("pods", &sparing("till"), "", false),
            ("pods", outside, "", false),
            ("pods", "namespaceSelector: {matchLabels: {a: b}}", "", false),
            ("pods", "failurePolicy: Ignore", "", false),
            ("pods", "matchConditions: [{name: a}]", "", false),
            ("pods", "", "replicas: 0", false),
            ("configmaps", "", "", false),
        ] {
            let found =
                Scenario::of(&WebhookParts::new("till", resource, webhook, spec).all()).findings(check);
            assert_eq!(found, Vec::from_iter(fires.then_some(FOUND)), "{resource} {webhook} {spec}");
        }
    }

    #[test]
    fn one_spared_workload_or_a_rule_for_updates_is_enough() {
        let server = WebhookParts::new(
            "till",
            "pods",
            "objectSelector: {matchLabels: {app: till}, matchExpressions: [{key: spare, operator: DoesNotExist}]}",
            "",
        );
        let spared =
            server.workload.replace("name: till", "name: spare").replace("app: till", "app: till, spare: a");
        assert_eq!(Scenario::of(&server.all()).findings(check), [FOUND]);
        assert_eq!(Scenario::of(&server.and(&[&spared])).findings(check), [""; 0]);
        let updates =
            WebhookParts { configuration: server.configuration.replace("CREATE", "UPDATE"), ..server };
        assert_eq!(Scenario::of(&updates.all()).findings(check), [""; 0]);
    }

    #[test]
    fn gates_that_match_each_other_are_one_finding() {
        let first = WebhookParts::new("a", "pods", &sparing("a"), "");
        for (spared, count) in [("b", 1), ("a, b", 0)] {
            let second = WebhookParts::new("b", "pods", &sparing(spared), "");
            assert_eq!(Scenario::of(&first.and(&second.all())).findings(check), vec![FOUND; count]);
        }
        let second = WebhookParts::new("b", "pods", &sparing("b"), "");
        assert_eq!(Scenario::of(&first.all()).with(&second.all()).findings(check).len(), 1);
    }
}
