//! Takes a snapshot whenever the cluster has changed, and gives up on one that makes no progress.
//!
//! The pauses here only save work. No verdict depends on how long anything took.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::objects::{current_revision, id_of};
use super::progress::{Rollout, State};
use super::snapshot::Snapshot;
use crate::model::CacheKey;
use crate::testenv::{ApiError, Client};

const POLL_PERIOD: Duration = Duration::from_millis(20);
/// Helm's exit, and an informer that catches up, change no revision.
const LONGEST_PAUSE: Duration = Duration::from_millis(150);

pub(super) struct Observer<'a> {
    client: &'a Client,
    limit: Duration,
    /// The revision of the last snapshot, and how long it took.
    last: Option<(String, Duration)>,
    states: HashSet<CacheKey>,
    last_progress: Instant,
}

impl<'a> Observer<'a> {
    pub fn new(client: &'a Client, limit: Duration) -> Self {
        Self { client, limit, last: None, states: HashSet::new(), last_progress: Instant::now() }
    }

    /// It holds every write that was made before the call.
    pub async fn next(&mut self) -> Result<Snapshot, ApiError> {
        let (started, mut revision) = (Instant::now(), current_revision(self.client).await?);
        while let Some((last, cost)) = &self.last {
            tokio::time::sleep(POLL_PERIOD).await;
            let earlier = std::mem::replace(&mut revision, current_revision(self.client).await?);
            let has_come_to_rest = revision == earlier && revision != *last;
            if (has_come_to_rest && started.elapsed() > *cost)
                || started.elapsed() > LONGEST_PAUSE.max(*cost * 4)
            {
                break;
            }
        }
        let started = Instant::now();
        let snapshot = Snapshot::take(self.client, &revision).await?;
        self.last = Some((revision, started.elapsed()));
        Ok(snapshot)
    }

    /// The next snapshot is taken at once.
    pub fn restart(&mut self) {
        self.last = None;
        self.note_progress();
    }

    pub fn note_progress(&mut self) {
        self.last_progress = Instant::now();
    }

    /// Progress is a count of Pods that has not been seen before, so controllers that undo each other's work make none.
    pub fn require_progress(&mut self, rollouts: &[Rollout]) -> Result<(), ApiError> {
        let counts = rollouts.iter().map(|Rollout { object, pods, current, .. }| {
            let started = pods.iter().filter(|pod| pod["status"]["phase"] != "Pending").count();
            (id_of(object), pods.len(), current.len(), started)
        });
        if self.states.insert(CacheKey::of(&counts.collect::<Vec<_>>())) {
            self.note_progress();
        }
        if self.last_progress.elapsed() < self.limit {
            return Ok(());
        }
        let is_moving = |rollout: &&Rollout| matches!(rollout.state, State::Moving);
        let unfinished =
            rollouts.iter().find(is_moving).or(rollouts.iter().find(|rollout| !rollout.waits().is_empty()));
        let what = unfinished.map_or("helm".to_owned(), |rollout| id_of(rollout.object).to_string());
        Err(ApiError::Timeout {
            waiting_for: format!("{what} to make progress in the rehearsal"),
            limit: self.limit,
        })
    }
}
