//! `--rehearse`: starts a cluster while the ordinary check runs, and adds the findings of the rollout to its own.

use super::server::Server;
use super::server_logs::without_secrets;
use crate::error::RunError;
use crate::model::{ClusterView, Diagnostic, Focus, Inputs, RuleFindings, Severity};
use crate::plan::Plan;
use crate::progress::Event;
use crate::rehearsal::{self, RehearsalCluster, Rehearsed};
use crate::rules;

/// `None` if there is nothing to rehearse.
pub(super) async fn start(
    server: &Server<'_>,
    (inputs, plan): (&Inputs, &Plan),
    focus: Option<&Focus>,
) -> Result<Option<RehearsalCluster>, RunError> {
    let options = &server.check.server;
    if !server.check.rehearse || focus.is_some_and(|focus| !focus.documents.contains(&true)) {
        return Ok(None);
    }
    let Some(nodes) = rehearsal::nodes_for(plan)? else {
        options
            .progress
            .send(Event::Notice("there is no workload, Pod or PersistentVolumeClaim to rehearse"));
        return Ok(None);
    };
    let binaries = server.verify().await?;
    let started = RehearsalCluster::start((&binaries, server.version), options, plan, nodes).await;
    Ok(Some(started.map_err(|error| error.with_file_of_node(&inputs.existing.documents))?))
}

/// A rehearsal is never cached, and applies all documents even if only those of `focus` are reported.
pub(super) async fn run(
    (server, cluster): (&Server<'_>, Option<RehearsalCluster>),
    (view, plan): (ClusterView<'_>, &Plan),
    focus: Option<&Focus>,
    findings: &mut RuleFindings,
) -> Result<(), RunError> {
    let check = server.check;
    if check.rehearse {
        findings.on_desired.extend(rehearsal::on_operators(view));
    }
    let Some(cluster) = cluster else { return Ok(()) };
    let found = rehearsal::rehearse(&cluster, check, (view, plan), findings).await;
    let Rehearsed { findings: mut found, faulty_before } =
        found.map_err(|error| without_secrets(error, view.inputs))?;
    rules::hide_secrets(view, &mut found);
    for (index, diagnostic) in std::mem::take(&mut found.on_desired) {
        // A change can take the room of a workload that has not changed itself. What is said of its live version is kept.
        let is_unchanged =
            check.changed && check.only.is_empty() && focus.is_some_and(|focus| !focus.documents[index]);
        let live = view.state.desired[index].as_ref().and_then(|entry| entry.live);
        let is_on_same_field = |(own, known): &(usize, Diagnostic)| {
            *own == index
                && known.severity > Severity::Note
                && known.field.is_some()
                && known.target == diagnostic.target
        };
        match live.filter(|_| is_unchanged && diagnostic.severity > Severity::Note) {
            Some(_) if faulty_before.contains(&index) => {}
            Some(live) => found.on_live.push((live, diagnostic)),
            None if diagnostic.severity == Severity::Note
                && findings.on_desired.iter().any(is_on_same_field) => {}
            None => findings.on_desired.push((index, diagnostic)),
        }
    }
    // The report has no document for these, so each message names its object.
    for (live, diagnostic) in &mut found.on_live {
        diagnostic.message.insert_str(0, &format!("{}: ", view.state.live[*live].id));
    }
    // A name can hold a Secret's value too.
    rules::hide_secrets(view, &mut found);
    findings.append(found);
    Ok(())
}
