//! How long a step waits, and for what.

use std::time::Duration;

use serde_json::Value;

use super::durations::duration;
use super::on_failure::OnFailure;
use crate::manifest::{FieldPath, GroupKind, items, text};
use crate::model::{FluxRef, HelmAction};
use crate::rules::cluster::object::ClusterObject;
use crate::rules::cluster::unknown_values::is_unknown;

const LEAST_KUSTOMIZATION_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_RELEASE_TIMEOUT: Duration = Duration::from_secs(300);

pub(in crate::rules) struct ReconcileSettings {
    /// `None` if it is a placeholder or no duration, and for an Application, whose sync has no limit.
    pub timeout: Option<Timeout>,
    pub awaited: Awaited,
    pub on_failure: OnFailure,
}

pub(in crate::rules) struct Timeout {
    pub duration: Duration,
    /// The field that decides it, or that would if it were set.
    pub field: FieldPath,
}

/// The objects that must be healthy before a step is ready.
pub(in crate::rules) enum Awaited {
    Nothing,
    /// All that the step applies.
    All,
    /// A Kustomization's `healthChecks`, which can name the objects of any step.
    Listed(Vec<HealthCheck>),
    /// The setting is a placeholder, or encrypted.
    Unknown,
}

pub(in crate::rules) struct HealthCheck {
    pub group: String,
    pub target: FluxRef,
}

impl HealthCheck {
    pub fn names(&self, object: ClusterObject) -> bool {
        let FluxRef { kind, namespace, name } = &self.target;
        object.name == name
            && object.namespace.is_none_or(|own| own == namespace)
            && object.group_kind().as_strs() == (self.group.as_str(), kind.as_str())
    }
}

impl ReconcileSettings {
    pub(super) const UNKNOWN: Self =
        Self { timeout: None, awaited: Awaited::Unknown, on_failure: OnFailure::Unknown };

    /// <https://github.com/fluxcd/kustomize-controller/blob/main/api/v1/kustomization_types.go>
    pub(super) fn of_kustomization(spec: &Value, namespace: &str) -> Self {
        let timeout = match &spec["timeout"] {
            Value::Null => duration(&spec["interval"])
                .map(|interval| (interval.saturating_sub(Duration::from_secs(30)), "spec.interval")),
            set => duration(set).map(|timeout| (timeout, "spec.timeout")),
        };
        let checks = items(&spec["healthChecks"]).iter().map(|check| HealthCheck {
            // Flux reads a health check without an API version as one of `apps/v1`.
            group: GroupKind::of(check["apiVersion"].as_str().unwrap_or("apps/v1"), text(&check["kind"]))
                .group,
            target: FluxRef::new(check, namespace),
        });
        let awaited = match &spec["wait"] {
            Value::Bool(true) => Awaited::All,
            wait if is_unknown(wait) || is_unknown(&spec["healthChecks"]) => Awaited::Unknown,
            _ if checks.len() == 0 => Awaited::Nothing,
            _ => Awaited::Listed(checks.collect()),
        };
        let interval = if spec["retryInterval"].is_null() { "interval" } else { "retryInterval" };
        Self {
            timeout: timeout.map(|(duration, field)| Timeout {
                duration: duration.max(LEAST_KUSTOMIZATION_TIMEOUT),
                field: FieldPath::of(field),
            }),
            awaited,
            on_failure: OnFailure::Retried { after: duration(&spec[interval]) },
        }
    }

    /// A release that is unchanged has the settings of its install.
    /// <https://github.com/fluxcd/helm-controller/blob/main/api/v2/helmrelease_types.go>
    pub(super) fn of_release(spec: &Value, action: HelmAction, retries_by_default: bool) -> Self {
        let name = if action == HelmAction::Upgrade { "upgrade" } else { "install" };
        let settings = &spec[name];
        if is_unknown(settings) && !settings.is_object() {
            return Self::UNKNOWN;
        }
        let (duration, field) = match (&settings["timeout"], &spec["timeout"]) {
            (Value::Null, Value::Null) => (Some(DEFAULT_RELEASE_TIMEOUT), FieldPath::of("spec")),
            (Value::Null, common) => (duration(common), FieldPath::of("spec")),
            (own, _) => (duration(own), FieldPath::of("spec").key(name)),
        };
        Self {
            timeout: duration.map(|duration| Timeout { duration, field: field.key("timeout") }),
            awaited: match &settings["disableWait"] {
                Value::Bool(true) => Awaited::Nothing,
                setting if is_unknown(setting) => Awaited::Unknown,
                _ => Awaited::All,
            },
            on_failure: OnFailure::of_release(settings, action, retries_by_default),
        }
    }

    /// An Application is healthy once its objects are.
    pub(super) fn of_application(spec: &Value) -> Self {
        Self { timeout: None, awaited: Awaited::All, on_failure: OnFailure::of_sync(&spec["syncPolicy"]) }
    }

    pub fn waits(&self) -> bool {
        matches!(self.awaited, Awaited::All | Awaited::Listed(_))
    }
}
