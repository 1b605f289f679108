//! Brings the cluster to its state before the release.

use std::collections::HashSet;

use super::state::{Helm, Run};
use crate::model::KindClass;
use crate::rehearsal::demands::Demands;
use crate::rehearsal::helm::Revision;
use crate::rehearsal::objects::uid_of;
use crate::rehearsal::placement::Change;
use crate::rehearsal::progress::rollouts;
use crate::rehearsal::stored_form::{bears_on_helm, bears_on_pods};
use crate::rehearsal::{assumed_objects, overrides};
use crate::testenv::ApiError;

impl Run<'_> {
    /// Returns the uids of the Pods that could not be scheduled, and were started all the same.
    pub(super) async fn base(&mut self) -> Result<HashSet<String>, ApiError> {
        let view = self.checked.view;
        for assumed in
            assumed_objects::needed_by(&self.history.apply_order, view.default_namespace, view.is_complete)
        {
            self.writer.create(&assumed).await?;
        }
        let uses_helm = matches!(self.helm, Helm::Ready(_));
        let mut live = self.history.apply_order.live.clone();
        live.retain(|entry| {
            (bears_on_pods(entry) || (uses_helm && bears_on_helm(entry)))
                && !self.writer.is_ended_or_owned(entry)
        });
        live.iter().for_each(|entry| self.history.record(entry));
        let (of_chart, others): (Vec<_>, Vec<_>) =
            live.iter().partition(|entry| matches!(&self.helm, Helm::Ready(chart) if chart.installs(entry)));
        // The Pods that a cluster has are there whether or not its quotas would admit them today.
        let (quotas, others): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|entry| entry.object.class == KindClass::Quota);
        self.apply(&others).await?;
        if let Helm::Ready(chart) = &self.helm
            && chart.has_base()
        {
            let installing =
                async { chart.start(&self.cluster.servers, Revision::Base).ok()?.wait().await.ok() };
            let limit = self.check.server.timeout;
            let timed_out =
                |_| ApiError::Timeout { waiting_for: "helm to install the base".to_owned(), limit };
            self.writer.follows_helm = true;
            if !tokio::time::timeout(limit, installing)
                .await
                .map_err(timed_out)?
                .is_some_and(|status| status.success())
            {
                self.give_up_helm("helm could not install the base");
                self.apply(&of_chart).await?;
            }
        }
        let mut started_anyway = HashSet::new();
        if !self.history.applied.is_empty() {
            let (snapshot, _) = self.settle().await?;
            let demands = Demands::of(&self.history, &snapshot, &rollouts(&snapshot));
            let lasting = demands
                .ids
                .into_iter()
                .zip(demands.all)
                .filter(|(_, demand)| !matches!(demand.change, Change::RunsOnce { .. }));
            self.history.before = lasting.map(|(id, demand)| (id, demand.group)).collect();
            self.history.faulty_before = std::mem::take(&mut self.history.uncertain).into_keys().collect();
            self.history.placement_dependent.clear();
            started_anyway.extend(
                snapshot
                    .all("Pod")
                    .iter()
                    .filter(|pod| overrides::is_nowhere(pod))
                    .map(|pod| uid_of(pod).to_owned()),
            );
        }
        self.history.uncertain = self.history.faulty_before.iter().map(|id| (id.clone(), None)).collect();
        self.apply(&quotas).await?;
        self.is_base = false;
        Ok(started_anyway)
    }
}
