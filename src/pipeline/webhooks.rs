//! `--webhook`: a server and programs of their own for each run, whose answers are never kept.

use super::server::Server;
use super::server_logs::without_secrets;
use crate::check::Check;
use crate::error::RunError;
use crate::execute::Answers;
use crate::model::{Inputs, KindClass, ServiceRef, WebhookClient, nearest, objects_of, rendered_secrets};
use crate::plan::{Selection, Work, restrict};
use crate::progress::Event;
use crate::testenv::WebhookProgram;

/// A program may have been rebuilt, and may read or write any object, so no key could cover its answers.
pub(super) async fn answers(
    server: &Server<'_>,
    inputs: &Inputs,
    work: &Work<'_>,
    wanted: &Selection,
) -> Result<Answers, RunError> {
    if wanted.is_empty() {
        return Ok(Answers::new());
    }
    let (check, needed) = (server.check, work.needed_for(wanted));
    let sent = needed.iter().filter(|item| wanted.contains(item) || work.is_setup(item)).cloned().collect();
    let is_called = |program: &&WebhookProgram| work.plan.setup.webhooks.services.contains(&program.service);
    let programs: Vec<_> = check.webhooks.iter().filter(is_called).cloned().collect();
    // The copies of a program for other versions and targets may all insist on one port.
    let _turn = server.pool.webhook_turn.lock().await;
    let mut session = server.start_with_webhooks(&programs).await?;
    let answers = session.execute(check, inputs, &restrict(work, &needed), &sent).await;
    let answers = answers.map_err(|error| without_secrets(error, inputs))?.into_iter();
    Ok(answers
        .filter(|(item, _)| wanted.contains(item))
        .map(|(item, answer)| (item, answer.into()))
        .collect())
}

/// The programs whose Service nothing names, as `NAMESPACE/SERVICE`. That is an error, unless another target may name it.
pub(super) fn unnamed(inputs: &Inputs, check: &Check) -> Result<Vec<String>, RunError> {
    if check.webhooks.is_empty() {
        return Ok(Vec::new());
    }
    let objects = objects_of(&inputs.desired.documents).chain(objects_of(&inputs.existing.documents));
    let objects =
        objects.filter(|it| matches!(KindClass::of(&it.group_kind()), KindClass::Webhook | KindClass::Crd));
    let services =
        objects.flat_map(|object| WebhookClient::all_in(&object.value())).filter_map(|it| it.service);
    let named: indexmap::IndexSet<_> =
        services.map(|ServiceRef { namespace, name }| format!("{namespace}/{name}")).collect();
    let unnamed: Vec<_> =
        check.webhooks.iter().map(ToString::to_string).filter(|it| !named.contains(it)).collect();
    match unnamed.first() {
        None => Ok(unnamed),
        // The configuration may be in a deploy unit that was left out.
        Some(_) if check.changed && !inputs.desired.units.is_empty() => {
            for service in unnamed {
                let notice =
                    format!("--webhook {service} does not run: nothing that --changed rendered names it");
                check.server.progress.send(Event::Notice(&notice));
            }
            Ok(Vec::new())
        }
        Some(_) if check.target.is_some() => Ok(unnamed),
        Some(service) => {
            let near =
                nearest(service, named.iter().map(String::as_str)).or(named.first().map(String::as_str));
            let hint = near.map_or("supply them as inputs or with --with".to_owned(), |near| {
                format!("did you mean {near}?")
            });
            let hint = rendered_secrets(inputs.parts().into_iter().flatten()).redact(&hint);
            Err(RunError::UnnamedWebhook { service: service.clone(), hint })
        }
    }
}
