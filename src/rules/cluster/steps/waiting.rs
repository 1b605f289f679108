//! Whether a step becomes ready only once an object is.

use super::settings::Awaited;
use super::step::{Occasion, Step, StepKind};
use crate::manifest::items;
use crate::model::Workload;
use crate::rules::cluster::object::ClusterObject;

/// Ordered so that `min` is "and".
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::rules) enum Waiting {
    No,
    /// It depends on a placeholder, on a CEL expression, or on details of the tool's test of health.
    Maybe,
    Yes,
}

impl Step<'_> {
    pub(super) fn waiting_for(&self, object: ClusterObject, occasion: Occasion) -> Waiting {
        let is_own = object.unit() == Some(&self.id);
        let when = |holds, waiting| if holds { waiting } else { Waiting::No };
        if is_own && self.kind == StepKind::Release && object.document.apply.hook.is_some() {
            // Helm waits for the Jobs and Pods among its hooks, even with `disableWait`.
            let mut applications = object.document.apply.applications.iter();
            return when(applications.any(|application| application.awaited_at.is_some()), Waiting::Yes);
        }
        match &self.settings_on(occasion).awaited {
            Awaited::All if is_own => self.test_of_health(object),
            Awaited::Listed(checks) if checks.iter().any(|check| check.names(object)) => {
                self.test_of_health(object)
            }
            Awaited::Unknown => when(is_own, Waiting::Maybe),
            _ => Waiting::No,
        }
    }

    /// Whether the test that the step applies to `object` passes only once its Pods are ready:
    /// <https://github.com/fluxcd/cli-utils/blob/main/pkg/kstatus/status/core.go> and
    /// <https://github.com/helm/helm/blob/v4.2.0/pkg/kube/ready.go>.
    fn test_of_health(&self, object: ClusterObject) -> Waiting {
        let has_own_test = items(&self.spec["healthCheckExprs"])
            .iter()
            .any(|entry| entry["kind"].as_str().is_none_or(|kind| kind == object.written.kind));
        let spec = || object.written.value()["spec"].take();
        let may_pass_early = match Workload::of(&object.group_kind()) {
            Some(Workload::CronJob) => return Waiting::No,
            Some(Workload::Job) => {
                ["install", "upgrade"].iter().any(|action| self.spec[action]["disableWaitForJobs"] == true)
            }
            // Helm 3 counts it as ready while no more than `maxUnavailable` Pods are missing.
            Some(Workload::DaemonSet) if self.waits_as_helm3 => true,
            Some(Workload::DaemonSet | Workload::StatefulSet) => {
                spec()["updateStrategy"]["type"] == "OnDelete"
            }
            Some(Workload::Deployment) => {
                let spec = spec();
                let unavailable = &spec["strategy"]["rollingUpdate"]["maxUnavailable"];
                spec["paused"] == true || (self.waits_as_helm3 && !unavailable.is_null() && *unavailable != 0)
            }
            _ => false,
        };
        if has_own_test || may_pass_early { Waiting::Maybe } else { Waiting::Yes }
    }
}
