//! `project`: an Application applies an object that its AppProject does not permit, or names a project or a cluster
//! that does not exist. `sources` reports the breaches that lie in the Application's own spec.

use std::collections::{HashMap, HashSet};

use crate::manifest::{FieldPath, GroupKind, Object};
use crate::model::{
    AppProject, AppliedBy, ClusterView, Diagnostic, Disposition, ProjectMembership, Rule, RuleFindings,
    SkipReason, SyncPart, UnitId,
};
use crate::rules::cluster::Cluster;

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let view = cluster.view;
    let units = view.inputs.desired.units.iter();
    let members: HashMap<_, _> =
        units.filter_map(|loaded| Some((&loaded.unit.id, loaded.project.as_ref()?))).collect();
    if members.is_empty() {
        return;
    }
    let mut noted = HashSet::new();
    for (index, document, object, entry) in view.desired_objects() {
        let mut report = |diagnostic| findings.on_desired.push((index, diagnostic));
        if let Some(member) = UnitId::of(object).and_then(|id| members.get(&id)) {
            let is_certain = view.is_complete && cluster.unrendered().could_provide(None, None).is_none();
            if member.project.is_none() && (is_certain || is_pruned(view, &member.name)) {
                let message = format!("the AppProject {} does not exist after the apply", member.name);
                report(
                    Diagnostic::new(Rule::Project, message)
                        .about(&member.name)
                        .on(FieldPath::of("spec.project")),
                );
            } else if member.project.is_none() && noted.insert(&member.name) {
                report(unknown_project(&member.name));
            }
            if is_certain && (member.cluster.name.is_none() || member.cluster.server.is_none()) {
                let message = "no cluster Secret defines the destination";
                report(
                    Diagnostic::new(Rule::MissingReference, message).on(FieldPath::of("spec.destination")),
                );
            }
        }
        let AppliedBy::ArgoCd { part, .. } = document.applied_by() else { continue };
        let Some(member) = document.unit_id().and_then(|id| members.get(id)) else { continue };
        let is_applied = document.skip.as_ref().is_none_or(|skip| skip.reason != SkipReason::NotApplied)
            && !(part == SyncPart::CreatedNamespace && entry.live.is_some());
        let result = &view.results[index];
        let scope = match (result.was_sent, &result.namespace) {
            (true, Some(_)) => Scope::Namespaced,
            (true, None) => Scope::Cluster,
            (false, _) if entry.id.as_ref().is_some_and(|id| id.namespace.is_none()) => Scope::Cluster,
            (false, _) => Scope::Unknown,
        };
        if let Some(project) = member.project.as_ref().filter(|_| is_applied) {
            breach(project, member, object, scope).into_iter().for_each(report);
        }
    }
}

#[derive(Clone, Copy)]
enum Scope {
    Namespaced,
    Cluster,
    /// Its CRD was not supplied, so only what is refused in both scopes counts.
    Unknown,
}

fn breach(
    project: &AppProject,
    member: &ProjectMembership,
    object: &Object,
    scope: Scope,
) -> Option<Diagnostic> {
    let (kind, name) = (object.group_kind(), &member.name);
    let shown =
        if kind.group.is_empty() { kind.kind.clone() } else { format!("{} in {}", kind.kind, kind.group) };
    let refusal = |what: String, field, help: &str| {
        Diagnostic::new(Rule::Project, format!("the AppProject {name} does not permit {what}"))
            .about(name)
            .on(FieldPath::of(field))
            .with_help([help])
    };
    let as_cluster_scoped = || {
        let help = "it must match clusterResourceWhitelist, and not clusterResourceBlacklist";
        (!project.permits_cluster_object(&kind, object.name.as_deref().unwrap_or_default()))
            .then(|| refusal(format!("this cluster-scoped {shown}"), "kind", help))
    };
    let as_namespaced = || {
        // The destination's own namespace has a finding on the Application.
        let namespace = object.namespace.as_ref().filter(|own| **own != member.namespace);
        if !project.permits_namespaced_kind(&kind) {
            let help = "it must match any namespaceResourceWhitelist, and not namespaceResourceBlacklist";
            return Some(refusal(format!("the kind {shown}"), "kind", help));
        }
        namespace.filter(|own| !project.permits_destination(&member.cluster, own)).map(|own| {
            let help = "add the namespace to the project's destinations";
            refusal(format!("the namespace {own}"), "metadata.namespace", help).about(own)
        })
    };
    match scope {
        Scope::Namespaced => as_namespaced(),
        Scope::Cluster => as_cluster_scoped(),
        Scope::Unknown => as_cluster_scoped().and(as_namespaced()),
    }
}

fn is_pruned(view: ClusterView, project: &str) -> bool {
    let kind = GroupKind::new("argoproj.io", "AppProject");
    let mut pruned = view.state.live.iter().filter(|entry| entry.disposition == Disposition::Pruned);
    pruned.any(|entry| entry.id.group_kind == kind && entry.id.name == project)
}

fn unknown_project(name: &str) -> Diagnostic {
    let message = format!("no input defines the AppProject {name}, so what it permits was not checked");
    Diagnostic::not_checked(SkipReason::UnknownConfiguration, message)
        .about(&("project", name))
        .for_group()
        .on(FieldPath::of("spec.project"))
        .with_help(["if it is not in Git, pass it with --with"])
}
