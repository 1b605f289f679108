use super::*;
use crate::rules::testing::{Scenario, application, kustomization, release};

const SETTINGS: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}";

/// The timeout of the step `app`, whether it waits, and what follows a failure.
fn summary(scenario: Scenario) -> String {
    scenario.inspect(|cluster| {
        let settings = &cluster.steps().all().iter().find(|step| step.object.name == "app").unwrap().settings;
        let timeout =
            settings.timeout.as_ref().map(|timeout| format_duration(timeout.duration)).unwrap_or_default();
        format!("{timeout}|{}|{}", settings.waits(), settings.on_failure)
    })
}

#[test]
fn a_kustomization_takes_its_timeout_and_its_retries_from_its_interval() {
    for (spec, expected) in [
        ("interval: 10m", "9m30s|false|is retried after 10m"),
        ("interval: 10s, wait: true", "30s|true|is retried after 10s"),
        ("interval: 1h, timeout: 1m30s, retryInterval: 0.5m", "1m30s|false|is retried after 30s"),
        ("timeout: 5s, healthChecks: [{kind: Deployment, name: a}]", "30s|true|is retried"),
        (
            "interval: 1m, timeout: dryrun-var-0123abcd, wait: dryrun-var-0123abcd",
            "|false|is retried after 1m",
        ),
        (
            "interval: 1m, wait: 'ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:bool]', healthChecks: [{name: a}]",
            "30s|false|is retried after 1m",
        ),
        ("interval: [], timeout: -5m, healthChecks: 3", "|false|is retried"),
    ] {
        assert_eq!(summary(Scenario::flux(&[&kustomization("app", spec)])), expected, "{spec}");
    }
}

#[test]
fn a_release_is_final_unless_it_has_retries() {
    for (spec, expected) in [
        ("", "5m|true|has no retries, so it is stuck until somebody changes it"),
        (
            "timeout: 9m, install: {disableWait: true, strategy: {name: RetryOnFailure}}",
            "9m|false|is retried after 5m",
        ),
        (
            "timeout: 9m, install: {timeout: 1m, remediation: {retries: -1}}",
            "1m|true|is uninstalled and retried without end",
        ),
        (
            "install: {remediation: {remediateLastFailure: true}}, upgrade: {remediation: {retries: 3}}",
            "5m|true|is uninstalled, and has no retries, so it is stuck until somebody changes it",
        ),
        (
            "install: {remediation: {retries: dryrun-var-0123abcd}}",
            "5m|true|has retry settings that are not known here",
        ),
    ] {
        assert_eq!(summary(Scenario::flux(&[&release("app", spec)])), expected, "{spec}");
    }
}

#[test]
fn an_upgrade_has_settings_of_its_own() {
    let spec = "install: {timeout: 1m}, upgrade: {timeout: 2m, remediation: {retries: 3}}";
    let scenario = || Scenario::flux(&[&release("app", spec)]).applying("app", &[SETTINGS]);
    assert_eq!(
        summary(scenario().over_units(scenario())),
        "2m|true|is rolled back and retried up to 3 times, and is then stuck until somebody changes it"
    );
}

#[test]
fn a_feature_gate_makes_releases_retry() {
    let instance = "{apiVersion: fluxcd.controlplane.io/v1, kind: FluxInstance, metadata: {name: flux}, \
        spec: {kustomize: {patches: [{patch: '--feature-gates=DefaultToRetryOnFailure=true'}]}}}";
    assert_eq!(summary(Scenario::flux(&[instance, &release("app", "")])), "5m|true|is retried after 5m");
}

#[test]
fn an_automated_sync_is_retried_five_times() {
    for (spec, expected) in [
        ("", "|true|has no retries, so it is stuck until the next sync"),
        (
            "syncPolicy: {automated: {}}",
            "|true|is retried up to 5 times, and is then stuck until the next sync",
        ),
        ("syncPolicy: {automated: {}, retry: {limit: -1}}", "|true|is retried without end"),
    ] {
        assert_eq!(summary(Scenario::argo_cd(&[&application("app", spec)])), expected, "{spec}");
    }
}
