//! One rehearsal, from the checked inputs to its findings.

use std::collections::HashSet;

use super::state::{Helm, Run};
use crate::check::Check;
use crate::execute::Context;
use crate::model::{ClusterView, RuleFindings, rendered_secrets};
use crate::plan::Plan;
use crate::progress::Event;
use crate::rehearsal::apply_order::ApplyOrder;
use crate::rehearsal::checked_inputs::CheckedInputs;
use crate::rehearsal::cluster::RehearsalCluster;
use crate::rehearsal::entry::Entry;
use crate::rehearsal::helm::Chart;
use crate::rehearsal::history::History;
use crate::rehearsal::notes;
use crate::rehearsal::objects::{list, resource};
use crate::rehearsal::observer::Observer;
use crate::rehearsal::placement::Topology;
use crate::rehearsal::writer::Writer;
use crate::report::counted;
use crate::testenv::ControlPlaneError;

pub(crate) struct Rehearsed {
    pub findings: RuleFindings,
    /// The desired documents whose base could not run either.
    pub faulty_before: HashSet<usize>,
}

/// `known` are the findings of the rules. Most objects that have an error by now are left out.
pub(crate) async fn rehearse(
    cluster: &RehearsalCluster,
    check: &Check,
    (view, plan): (ClusterView<'_>, &Plan),
    known: &RuleFindings,
) -> Result<Rehearsed, ControlPlaneError> {
    let (client, progress) = (&cluster.servers.client, &check.server.progress);
    if tracing::enabled!(tracing::Level::DEBUG) {
        client.hide_in_log(rendered_secrets(view.inputs.parts().into_iter().flatten()));
    }
    let checked = &CheckedInputs::new(view, known, &check.allow, &cluster.nodes);
    let apply_order = ApplyOrder::new(view, plan, &checked.rejected, &checked.facts);
    let ids: Vec<_> =
        apply_order.live.iter().chain(apply_order.desired()).map(|entry| entry.id.clone()).collect();
    let context =
        Context { plan, cluster: &cluster.for_execute, progress, wants_diff: false, wants_defaulted: false };
    let chart = Chart::find(checked, plan, &apply_order);
    let why_no_helm = chart.as_ref().and_then(|chart| chart.as_ref().err().copied());
    let running = async {
        let topology = Topology::new(list(client, &resource("v1", "Node"), "").await?);
        let mut run = Run {
            cluster,
            check,
            checked,
            history: History::new(apply_order, topology),
            writer: Writer::new(context, ids.iter().collect()),
            observer: Observer::new(client, check.server.timeout),
            helm: chart.and_then(Result::ok).map_or(Helm::Unused, Helm::Ready),
            why_no_helm,
            refused: Vec::new(),
            is_base: true,
        };
        let started_anyway = progress.timed("rehearsing the base", Box::pin(run.base())).await?;
        let found = progress.timed("rehearsing the release", Box::pin(run.release(&started_anyway))).await?;
        let is_reported = |entry: &&Entry| entry.document().is_some() && entry.object.class.runs_pods();
        let workloads = run.history.applied.values().filter(is_reported).count();
        let nodes = cluster.nodes.objects().len();
        progress.send(Event::Notice(&format!(
            "rehearsed {} on {}",
            counted(workloads, "workload"),
            counted(nodes, "Node")
        )));
        let faulty =
            run.history.faulty_before.iter().filter_map(|id| run.history.applied.get(id)?.document());
        Ok((found, run.why_no_helm, faulty.collect()))
    };
    let (found, why_no_helm, faulty_before) =
        cluster.controllers.supervise(&cluster.servers, Box::pin(running)).await?;
    let mut findings = RuleFindings::default();
    findings.general.extend(checked.has_made_nodes.then(notes::on_made_nodes));
    findings.general.extend(why_no_helm.map(notes::on_imitated_helm));
    for (index, found) in found {
        findings.push(index, found);
    }
    Ok(Rehearsed { findings, faulty_before })
}
