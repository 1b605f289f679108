//! What a step's retry and remediation settings make of a failure.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use super::durations::{duration, format_duration};
use crate::model::HelmAction;
use crate::rules::cluster::unknown_values::is_unknown;

const DEFAULT_RELEASE_RETRY_INTERVAL: Duration = Duration::from_secs(300);
/// <https://argo-cd.readthedocs.io/en/stable/user-guide/auto_sync/>
const DEFAULT_AUTOMATED_SYNC_RETRIES: i64 = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::rules) enum OnFailure {
    /// It is tried again without end, and what it has applied stays.
    Retried { after: Option<Duration> },
    /// The release is undone before each new attempt.
    Remediated { by: Remediation, retries: Retries },
    /// The release has no retries, so it stalls until somebody changes it.
    Stuck { after: Option<Remediation> },
    /// An Argo CD sync, which undoes nothing.
    Resynced(Retries),
    /// The settings are placeholders.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::rules) enum Remediation {
    Rollback,
    Uninstall,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::rules) enum Retries {
    AtMost(u64),
    Unlimited,
}

impl OnFailure {
    /// `settings` is the release's `install` or `upgrade`.
    pub(super) fn of_release(settings: &Value, action: HelmAction, retries_by_default: bool) -> Self {
        let (strategy, remediation) = (&settings["strategy"], &settings["remediation"]);
        if is_unknown(strategy) || is_unknown(remediation) {
            return Self::Unknown;
        }
        if strategy["name"].as_str().map_or(retries_by_default, |name| name == "RetryOnFailure") {
            let after = match &strategy["retryInterval"] {
                Value::Null => Some(DEFAULT_RELEASE_RETRY_INTERVAL),
                set => duration(set),
            };
            return Self::Retried { after };
        }
        let rolls_back = action == HelmAction::Upgrade && remediation["strategy"] != "uninstall";
        let by = if rolls_back { Remediation::Rollback } else { Remediation::Uninstall };
        match remediation["retries"].as_i64().unwrap_or(0) {
            0 => Self::Stuck { after: (remediation["remediateLastFailure"] == true).then_some(by) },
            retries => Self::Remediated { by, retries: Retries::of(retries) },
        }
    }

    pub(super) fn of_sync(policy: &Value) -> Self {
        let is_automated = policy["automated"].is_object() && policy["automated"]["enabled"] != false;
        Self::Resynced(Retries::of(match &policy["retry"] {
            Value::Null if is_automated => DEFAULT_AUTOMATED_SYNC_RETRIES,
            retry => retry["limit"].as_i64().unwrap_or(0),
        }))
    }

    /// Whether it is a release that one failure stops for good.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Stuck { .. })
    }
}

impl Retries {
    fn of(limit: i64) -> Self {
        u64::try_from(limit).map_or(Self::Unlimited, Self::AtMost)
    }
}

/// Completes a clause whose subject is the step.
impl fmt::Display for OnFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const STUCK: &str = "stuck until somebody changes it";
        match self {
            Self::Retried { after: Some(after) } => write!(f, "is retried after {}", format_duration(*after)),
            Self::Retried { after: None } => f.write_str("is retried"),
            Self::Remediated { by, retries: Retries::Unlimited } => {
                write!(f, "is {by} and retried without end")
            }
            Self::Remediated { by, retries } => {
                write!(f, "is {by} and retried {retries}, and is then {STUCK}")
            }
            Self::Stuck { after: None } => write!(f, "has no retries, so it is {STUCK}"),
            Self::Stuck { after: Some(by) } => write!(f, "is {by}, and has no retries, so it is {STUCK}"),
            Self::Resynced(Retries::AtMost(0)) => {
                f.write_str("has no retries, so it is stuck until the next sync")
            }
            Self::Resynced(Retries::Unlimited) => f.write_str("is retried without end"),
            Self::Resynced(retries) => {
                write!(f, "is retried {retries}, and is then stuck until the next sync")
            }
            Self::Unknown => f.write_str("has retry settings that are not known here"),
        }
    }
}

impl fmt::Display for Remediation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Rollback => "rolled back",
            Self::Uninstall => "uninstalled",
        })
    }
}

impl fmt::Display for Retries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtMost(1) => f.write_str("once"),
            Self::AtMost(count) => write!(f, "up to {count} times"),
            Self::Unlimited => f.write_str("without end"),
        }
    }
}
