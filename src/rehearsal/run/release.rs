//! Rolls the release out, and then the Pods that would come only later.

use std::collections::HashSet;

use serde_json::json;

use super::state::{Helm, Run};
use crate::manifest::FieldPath;
use crate::model::{KindClass, Severity, Workload};
use crate::progress::Event;
use crate::rehearsal::conclusion::{Findings, conclude};
use crate::rehearsal::entry::Entry;
use crate::rehearsal::history::RUN_OF;
use crate::rehearsal::objects::{reference_to, uid_of};
use crate::rehearsal::progress::{is_idle_job, rollouts};
use crate::rehearsal::snapshot::Snapshot;
use crate::rehearsal::stored_form::{bears_on_pods, shorten_job};
use crate::rehearsal::wording::note;
use crate::rehearsal::{controller_messages, recheck};
use crate::testenv::ApiError;

impl Run<'_> {
    pub(super) async fn release(&mut self, started_anyway: &HashSet<String>) -> Result<Findings, ApiError> {
        let (mut snapshot, mut failures) = self.settle().await?;
        self.helm = Helm::Unused;
        let has_retried = self.retry_faults_of_base(&snapshot, started_anyway).await?;
        if self.run_cron_jobs(&snapshot).await? || has_retried || !self.refused.is_empty() {
            recheck::pod_barrier(&self.cluster.servers.client).await?;
            (snapshot, failures) = self.settle().await?;
        }
        let mut findings = conclude((self.checked, &self.history), &snapshot, &rollouts(&snapshot), failures);
        // This is no finding, since the next run may not have it.
        if findings.iter().all(|(_, found)| found.severity == Severity::Note)
            && !self.history.placement_dependent.is_empty()
        {
            let notice = "in this run a Pod found no Node, although other placements have room for all";
            self.check.server.progress.send(Event::Notice(notice));
        }
        findings.extend(self.refused.iter().filter(|(entry, _)| bears_on_pods(entry)).map(
            |(entry, message)| {
                let message = format!(
                    "not rehearsed, because it could not be stored: {}",
                    controller_messages::refusal(message)
                );
                (entry.index, note("refused", message, FieldPath::default()))
            },
        ));
        Ok(findings)
    }

    /// A Pod of the base that was started without a Node, and that the release has left as it is, is made again.
    async fn retry_faults_of_base(
        &mut self,
        snapshot: &Snapshot,
        started_anyway: &HashSet<String>,
    ) -> Result<bool, ApiError> {
        let mut has_retried = false;
        for rollout in rollouts(snapshot) {
            let entry = self.history.entry_of(rollout.object).filter(|entry| entry.document().is_some());
            let Some(entry) = entry.filter(|entry| self.history.faulty_before.contains(&entry.id)).cloned()
            else {
                continue;
            };
            for pod in rollout.current.iter().filter(|pod| started_anyway.contains(uid_of(pod))) {
                has_retried = true;
                if matches!(entry.object.class, KindClass::Pod | KindClass::Workload(Workload::Job)) {
                    self.apply(&[&Entry { is_recreated: true, previous: None, ..entry }]).await?;
                    break;
                }
                self.cluster.servers.client.delete(&reference_to(pod)).await?;
            }
        }
        Ok(has_retried)
    }

    /// Each CronJob runs once, as by `kubectl create job --from`. Returns whether there is one.
    async fn run_cron_jobs(&mut self, snapshot: &Snapshot) -> Result<bool, ApiError> {
        let is_cron_job = |entry: &&Entry| {
            entry.object.class == KindClass::Workload(Workload::CronJob)
                && entry.object.value()["spec"]["suspend"] != true
        };
        let mut has_run = false;
        for (entry, index) in self
            .history
            .applied
            .values()
            .filter(is_cron_job)
            .filter_map(|entry| Some((entry, entry.document()?)))
        {
            let stored = self.cluster.servers.client.read(&entry.reference).await?.json();
            let mut spec = stored["spec"]["jobTemplate"]["spec"].clone();
            if spec.is_object()
                && !is_idle_job(&spec)
                && snapshot.all("Job").iter().all(|job| self.history.identify(job) != entry.id)
            {
                shorten_job(&mut spec);
                let metadata = json!({"name": format!("dryrun-run-{index}"), "namespace": entry.id.namespace, "annotations": {RUN_OF: entry.id.name}});
                has_run |= self
                    .writer
                    .create(
                        &json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}),
                    )
                    .await?;
            }
        }
        Ok(has_run)
    }
}
