use super::{Predictions, compare_with_cluster};
use crate::manifest::FieldPath;
use crate::model::{Diagnostic, Finding, Rule, RuleFindings, Severity, StateIndex, UnitStatus, UnitStatuses};
use crate::rules::testing::{Scenario, application, kustomization, release};

const HOURS: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: hours}}";

/// `apps` depends on `infra`, and applies the release `till`, which has the ConfigMap `hours`.
fn shop(hours: &str) -> Scenario {
    Scenario::flux(&[&kustomization("infra", ""), &kustomization("apps", "dependsOn: [{name: infra}]")])
        .applying("apps", &[&release("till", "")])
        .applying("till", &[hours])
}

/// `states` is like `infra=ready apps=failed`. Each of `found` is on the object of that name.
fn findings(scenario: &Scenario, states: &str, found: &[(&str, Diagnostic)]) -> Vec<Finding> {
    let desired = &scenario.inputs.desired;
    let state = |entry: &str| {
        let (name, state) = entry.split_once('=').unwrap();
        let mut ids = desired.units.iter().map(|loaded| &loaded.unit.id);
        let other = crate::model::UnitId::HelmRelease { namespace: "other".into(), name: name.into() };
        let id = ids.find(|id| id.to_string().ends_with(&format!("/{name}"))).cloned().unwrap_or(other);
        let state = match state {
            "ready" => UnitStatus::Ready,
            "failed" => UnitStatus::Failed("it broke on \"hunter2-hunter2\"".into()),
            "suspended" => UnitStatus::Suspended,
            _ => UnitStatus::Undecided,
        };
        (id, state)
    };
    let states: UnitStatuses = states.split(' ').map(state).collect();
    let on_desired = found.iter().map(|(name, diagnostic)| {
        let mut names = desired.documents.iter().map(|document| document.object().unwrap().name.as_deref());
        (names.position(|own| own == Some(name)).unwrap(), diagnostic.clone())
    });
    let from_rules = RuleFindings { on_desired: on_desired.collect(), ..RuleFindings::default() };
    let mut predictions = Predictions::default();
    scenario.inspect(|cluster| predictions.record(cluster.view, &from_rules, None));
    compare_with_cluster(&scenario.inputs, &predictions, &states)
}

/// Such as `unpredicted till`. The note is left out.
fn verdicts(scenario: &Scenario, states: &str, found: &[(&str, Diagnostic)]) -> Vec<String> {
    let line = |finding: Finding| Some(format!("{} {}", finding.rule, finding.object?.name?));
    findings(scenario, states, found).into_iter().filter_map(line).collect()
}

fn of(rule: Rule, severity: Severity) -> Diagnostic {
    Diagnostic::new(rule, "").with_severity(severity)
}

#[test]
fn only_the_unit_where_a_failure_begins_is_unpredicted() {
    for (states, expected) in [
        ("infra=ready apps=ready till=ready", &[][..]),
        ("infra=ready apps=failed till=ready", &["unpredicted apps"]),
        ("infra=ready apps=failed till=failed", &["unpredicted till"]),
        ("infra=failed apps=failed till=ready", &["unpredicted infra"]),
        ("infra=failed apps=ready till=failed", &["unpredicted infra", "unpredicted till"]),
        ("infra=suspended apps=undecided", &[]),
    ] {
        assert_eq!(verdicts(&shop(HOURS), states, &[]), expected, "{states}");
    }
    let waits = |spec: &str| {
        Scenario::flux(&[&kustomization("root", "wait: true"), &kustomization("infra", "")])
            .applying("root", &[&kustomization("apps", spec)])
    };
    let through_child =
        verdicts(&waits("dependsOn: [{name: infra}]"), "root=failed apps=undecided infra=failed", &[]);
    assert_eq!(through_child, ["unpredicted infra"]);
    assert_eq!(
        verdicts(&waits("dependsOn: [{name: root}]"), "root=failed apps=failed", &[]),
        ["unpredicted root"]
    );
    let argo_cd =
        Scenario::argo_cd(&[&application("root", "")]).applying("root", &[&application("till", "")]);
    assert_eq!(verdicts(&argo_cd, "root=failed till=failed", &[]), ["unpredicted till"]);
}

#[test]
fn a_finding_counts_for_the_unit_that_it_would_make_fail() {
    use Severity::{Error, Note, Warning};
    let forbidden = |field| of(Rule::Forbidden, Error).pointing_at(FieldPath::of(field));
    let also_on_hours =
        of(Rule::WebhookWindow, Warning).also_at(StateIndex::Desired(3), FieldPath::default(), "");
    for (states, found, expected) in [
        ("till=failed", ("hours", of(Rule::Server, Error)), &[][..]),
        ("till=failed", ("hours", of(Rule::NoEffect, Warning)), &[]),
        ("till=failed", ("till", of(Rule::StartTimeout, Warning)), &[]),
        ("till=failed", ("infra", also_on_hours), &[]),
        ("till=failed", ("hours", of(Rule::Removed, Note)), &["unpredicted till"]),
        ("till=failed", ("infra", of(Rule::Render, Error)), &["unpredicted till"]),
        ("apps=ready till=ready", ("hours", of(Rule::Server, Error)), &["unconfirmed till"]),
        ("apps=ready till=ready", ("till", of(Rule::Render, Error)), &["unconfirmed till"]),
        ("apps=ready till=ready", ("till", of(Rule::Server, Error)), &["unconfirmed apps"]),
        ("apps=ready till=ready", ("till", of(Rule::Policy, Error)), &["unconfirmed apps"]),
        ("apps=ready till=ready", ("till", of(Rule::Webhook, Error)), &["unconfirmed apps"]),
        ("apps=ready till=ready", ("till", forbidden("kind")), &["unconfirmed apps"]),
        ("apps=ready till=ready", ("till", forbidden("spec.serviceAccountName")), &["unconfirmed till"]),
        ("apps=ready till=ready", ("hours", of(Rule::NoEffect, Warning)), &[]),
        ("till=undecided", ("hours", of(Rule::Server, Error)), &[]),
    ] {
        assert_eq!(
            verdicts(&shop(HOURS), states, std::slice::from_ref(&found)),
            expected,
            "{states} {found:?}"
        );
    }
}

#[test]
fn a_unit_that_the_cluster_does_not_run_as_checked_is_not_compared() {
    let changed = "{apiVersion: v1, kind: ConfigMap, metadata: {name: hours}, data: {a: b}}";
    let one_more = "{apiVersion: v1, kind: ConfigMap, metadata: {name: more}}";
    for (scenario, expected) in [
        (shop(HOURS).over_units(shop(HOURS)), &["unpredicted till"][..]),
        (shop(changed).over_units(shop(HOURS)), &[]),
        (shop(HOURS).over_units(shop(HOURS).applying("till", &[one_more])), &[]),
        (shop(HOURS).not_rendering("till"), &[]),
        (Scenario::flux(&[&release("till", "suspend: true")]), &[]),
    ] {
        assert_eq!(verdicts(&scenario, "till=failed", &[]), expected);
    }
}

#[test]
fn one_note_lists_what_was_not_compared_and_no_message_has_a_secret_value() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {b: hunter2-hunter2}}";
    let found = findings(&shop(secret), "till=failed apps=undecided stray=failed", &[]);
    assert_eq!(
        found.iter().map(|finding| &finding.message).collect::<Vec<_>>(),
        [
            "HelmRelease default/till fails on the cluster: it broke on \"***\"",
            "some deploy units were not compared with the cluster; only in the inputs: Kustomization flux-system/infra; \
             only on the cluster: HelmRelease other/stray; without a verdict on the cluster: Kustomization flux-system/apps",
        ]
    );
}
