//! What the steps of a rehearsal share.

use tokio::process::Child;

use crate::check::Check;
use crate::rehearsal::checked_inputs::CheckedInputs;
use crate::rehearsal::cluster::RehearsalCluster;
use crate::rehearsal::entry::Entry;
use crate::rehearsal::helm::Chart;
use crate::rehearsal::history::History;
use crate::rehearsal::observer::Observer;
use crate::rehearsal::writer::{Refused, Writer};
use crate::testenv::ApiError;

pub(super) struct Run<'a> {
    pub cluster: &'a RehearsalCluster,
    pub check: &'a Check,
    pub checked: &'a CheckedInputs<'a>,
    pub history: History<'a>,
    pub writer: Writer<'a>,
    pub observer: Observer<'a>,
    pub helm: Helm<'a>,
    /// Why dryrun's own applier stands in for the helm program.
    pub why_no_helm: Option<&'static str>,
    /// The objects that are sent again whenever the cluster has come to rest.
    pub refused: Vec<Refused<'a>>,
    /// Nothing that happens before the release is a finding.
    pub is_base: bool,
}

pub(super) enum Helm<'a> {
    /// There is no chart, or dryrun's own applier has taken it over.
    Unused,
    Ready(Chart<'a>),
    Running(Chart<'a>, Child),
    Succeeded(Chart<'a>),
}

impl Helm<'_> {
    pub fn sequence(&self) -> Option<usize> {
        match self {
            Self::Unused => None,
            Self::Ready(chart) | Self::Running(chart, _) | Self::Succeeded(chart) => Some(chart.sequence),
        }
    }
}

impl<'a> Run<'a> {
    pub(super) async fn apply(&mut self, entries: &[&Entry<'a>]) -> Result<(), ApiError> {
        self.refused.retain(|(refused, _)| entries.iter().all(|entry| entry.id != refused.id));
        self.refused.extend(self.writer.apply_all(entries).await?);
        self.observer.note_progress();
        Ok(())
    }

    /// dryrun's own applier takes the chart over, and the report says why.
    pub fn give_up_helm(&mut self, why: &'static str) {
        (self.helm, self.why_no_helm) = (Helm::Unused, Some(why));
    }
}
