//! Finds the answer to each item of a plan: in memory, on disk, or else from a server.

use super::known_answers::KnownAnswers;
use super::send::send;
use super::server::Server;
use super::webhooks;
use crate::error::RunError;
use crate::execute::Answers;
use crate::model::{CacheKey, Focus, Inputs};
use crate::plan::{Selection, Work, WorkItem};
use crate::policies;
use crate::progress::Event;

/// Without a `focus`, all items.
pub(super) fn wanted(work: &Work, inputs: &Inputs, focus: Option<&Focus>) -> Selection {
    match focus {
        Some(focus) => work.for_documents(&policies::with_context(&focus.documents, inputs)),
        None => work.items().cloned().collect(),
    }
}

/// Returns one answer for each of the `wanted` items.
pub(super) async fn answers(
    server: &Server<'_>,
    inputs: &Inputs,
    work: &Work<'_>,
    wanted: &Selection,
) -> Result<Answers, RunError> {
    if work.plan.setup.webhooks.is_used() {
        return Box::pin(webhooks::answers(server, inputs, work, wanted)).await;
    }
    let (check, store) = (server.check, server.store().await?);
    let options = CacheKey::of(&("answer", server.identity().await?.key, check.diff, check.keep_defaulted));
    let keys = work.keys(options).into_iter().filter(|(item, _)| wanted.contains(item));
    let mut known = KnownAnswers::look_up(keys.collect(), server.pool, &store);
    let documents = |items: &Selection| items.iter().filter(|item| matches!(item, WorkItem::Step(_))).count();
    let total = documents(wanted);
    check.server.progress.send(Event::Cached { hits: total - documents(&known.missing), total });

    Box::pin(send(server, inputs, work, &mut known)).await?;
    let KnownAnswers { answers, missing, fresh, .. } = known;
    assert!(missing.is_empty(), "every item that was sent has an answer");
    if store.is_open() && !fresh.is_empty() {
        crate::blocking::run(move || fresh.iter().for_each(|(key, answer)| store.put(*key, &**answer))).await;
    }
    Ok(answers)
}
