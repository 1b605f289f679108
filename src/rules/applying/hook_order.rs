//! `hook-order`: an object needs another that its tool applies in a later step, or has deleted by then.

use std::collections::HashMap;

use super::needs::{Deadline, Needed, needs_of, provided_by};
use crate::model::{
    Application, ApplyPosition, ClusterView, Deletion, Diagnostic, Document, LiveSource, OrderEnforcement,
    Phase, Rule, RuleFindings, Severity,
};
use crate::rules::cluster::Cluster;

#[derive(Default)]
struct Providers<'a> {
    is_live: bool,
    desired: Vec<&'a Document>,
}

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let view = cluster.view;
    // Without hooks or waves, each tool applies the kinds in a working order.
    let is_ordered = |document: &Document| {
        document.apply.hook.is_some()
            || document
                .apply
                .applications
                .iter()
                .any(|application| application.at.phase == Phase::Main && application.at.weight != 0)
    };
    if !view.inputs.desired.documents.iter().any(is_ordered) {
        return;
    }
    let providers = providers(view);
    // A base that was rendered elsewhere may lack the hooks that have run.
    let [_, _, base] = view.inputs.parts();
    let knows_earlier_hooks = base.iter().all(|document| document.unit().is_some());
    for (index, document, object, entry) in view.desired_objects() {
        if !view.results[index].was_sent || document.diagnostics.iter().any(Diagnostic::is_error) {
            continue;
        }
        let namespace =
            entry.id.as_ref().map_or(view.results[index].namespace.as_deref(), |id| id.namespace.as_deref());
        for (needed, path, deadline) in needs_of(object, namespace) {
            let Some(providers) = providers
                .get(&needed)
                .filter(|providers| providers.are_ordered_with(document, knows_earlier_hooks))
            else {
                continue;
            };
            let mut positions = document
                .apply
                .applications
                .iter()
                .filter_map(|application| deadline.position(application, view.is_complete));
            if let Some(absence) = positions.find_map(|position| providers.absence_at(&position)) {
                findings
                    .on_desired
                    .push((index, diagnostic(document, &needed, absence, providers.desired[0]).on(path)));
            }
        }
    }
}

fn providers(view: ClusterView<'_>) -> HashMap<Needed, Providers<'_>> {
    let mut providers: HashMap<_, Providers> = HashMap::new();
    for (_, document, object, entry) in view.desired_objects() {
        for needed in entry.id.iter().flat_map(|id| provided_by(id, object)) {
            providers.entry(needed).or_default().desired.push(document);
        }
    }
    let live = view.state.live.iter().filter(|entry| {
        entry.source != LiveSource::EarlierStep && entry.deletion != Some(Deletion::Reinstalled)
    });
    for needed in live.filter_map(|entry| Some(provided_by(&entry.id, entry.document.object()?))).flatten() {
        providers.entry(needed).and_modify(|providers| providers.is_live = true);
    }
    providers
}

impl Deadline {
    fn position(self, application: &Application, is_complete: bool) -> Option<ApplyPosition> {
        match self {
            Self::Mapping => Some(application.looked_up_at.as_ref().unwrap_or(&application.at).clone()),
            Self::Create => Some(application.at.clone()),
            Self::Run => {
                let stays = is_complete && application.deleted_at.is_none();
                application.awaited_at.clone().or(stays.then(|| ApplyPosition::end_of(Phase::End)))
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Absence {
    NotYet,
    Deleted,
    /// It is a hook for another event.
    NotRun,
}

impl Providers<'_> {
    /// Whether the order of `user`'s tool decides when the object is there.
    fn are_ordered_with(&self, user: &Document, knows_earlier_hooks: bool) -> bool {
        self.desired.iter().all(|provider| {
            let is_hook = provider.apply.hook.is_some();
            provider.unit_id() == user.unit_id()
                && (!provider.apply.applications.is_empty() || (is_hook && knows_earlier_hooks))
        })
    }

    fn absence_at(&self, position: &ApplyPosition) -> Option<Absence> {
        let applications = || self.desired.iter().flat_map(|provider| &provider.apply.applications);
        let created = applications().map(|application| &application.at).filter(|at| *at <= position).max();
        let deleted = applications()
            .filter_map(|application| application.deleted_at.as_ref())
            .filter(|at| *at < position)
            .max();
        match (created, deleted) {
            (created, Some(deleted)) if created <= Some(deleted) => Some(Absence::Deleted),
            (None, _) if !self.is_live => {
                Some(if applications().next().is_some() { Absence::NotYet } else { Absence::NotRun })
            }
            _ => None,
        }
    }
}

fn diagnostic(user: &Document, needed: &Needed, absence: Absence, provider: &Document) -> Diagnostic {
    let (when, help) = match absence {
        Absence::NotYet => (
            "is applied only in a later step",
            "move what is needed to an earlier hook phase, hook weight, sync wave or step; if the cluster already has it, pass --base or --with",
        ),
        Absence::Deleted => {
            ("is a hook that has deleted itself by then", "remove the hook's policy of deletion on success")
        }
        Absence::NotRun => (
            "is a hook that does not run in this install or upgrade",
            "add this event to the hook's helm.sh/hook",
        ),
    };
    let diagnostic = Diagnostic::new(
        Rule::HookOrder,
        format!("the object needs {needed}, which {when} ({})", provider.file()),
    )
    .about(needed)
    .with_help([help]);
    match user.apply.order {
        OrderEnforcement::Certain => diagnostic,
        OrderEnforcement::Possible => diagnostic.with_severity(Severity::Warning).with_help([
            "this is an error where the tool is known: pass --helm, --apply helm3 or --apply argocd",
        ]),
    }
}
