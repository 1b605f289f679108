//! `missing-reference`: the apply prunes an object that a desired one still needs.

use std::collections::{HashMap, HashSet};

use super::needs::{Deadline, Needed, needs_of, provided_by};
use crate::manifest::{FieldPath, SYSTEM_NAMESPACES};
use crate::model::{
    ApplyEffect, Deletion, Diagnostic, Disposition, KindClass, LiveEntry, Phase, Rule, RuleFindings, Severity,
};
use crate::rules::cluster::Cluster;
use crate::rules::cluster::absence::severity_if_pruned;

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let view = cluster.view;
    let pruned =
        view.state.live.iter().filter(|entry| {
            entry.disposition == Disposition::Pruned && entry.deletion == Some(Deletion::Pruned)
        });
    let mut pruned: HashMap<_, _> = pruned.map(|entry| (Needed::Object(entry.id.clone()), entry)).collect();
    // Under `--complete` all that is absent is reported, whatever the cause.
    if pruned.is_empty() || view.is_complete {
        return;
    }
    for (_, _, object, entry) in
        view.desired_objects().filter(|(.., entry)| entry.effect == ApplyEffect::Applied)
    {
        for provided in entry.id.iter().flat_map(|id| provided_by(id, object)) {
            pruned.remove(&provided);
        }
    }
    let mut reported = HashSet::new();
    for (index, document, object, entry) in
        view.desired_objects().filter(|(.., entry)| entry.effect == ApplyEffect::Applied)
    {
        let runs_before_pruning =
            document.apply.applications.iter().all(|application| application.at.phase == Phase::PreHooks);
        for (needed, path, deadline) in
            needs_of(object, entry.id.as_ref().and_then(|id| id.namespace.as_deref()))
        {
            let Some(live) = pruned.get(&needed) else { continue };
            let diagnostic = match (KindClass::of(&live.id.group_kind), deadline) {
                (KindClass::Namespace, _)
                    if SYSTEM_NAMESPACES.contains(&live.id.name.as_str()) || !reported.insert(&live.id) =>
                {
                    continue;
                }
                (KindClass::Namespace, _) => pruned_namespace(live, path),
                (_, Deadline::Mapping) => continue,
                _ if runs_before_pruning => continue,
                // Running Pods go on, and a controller may make the object from now on.
                _ => Diagnostic::new(
                    Rule::MissingReference,
                    format!("the apply deletes {needed}, without which no new Pod of this object starts"),
                )
                .with_severity(Severity::Warning)
                .about(&needed)
                .on(path),
            };
            findings.on_desired.push((index, diagnostic));
        }
    }
}

fn pruned_namespace(namespace: &LiveEntry, path: FieldPath) -> Diagnostic {
    let message = format!(
        "pruning {} deletes this object and all else in it, and every later apply fails",
        namespace.id
    );
    Diagnostic::new(Rule::MissingReference, message)
        .with_severity(severity_if_pruned(&namespace.document))
        .with_help(["keep the Namespace among the inputs, or exempt it from pruning in an earlier change"])
        .about(&namespace.id)
        .for_group()
        .on(path)
}
