//! A Flux or Argo CD repository puts objects into a Namespace that it does not make.
//!
//! Under `--complete` the server reports that, and `pruned_in_use` does if the base had the Namespace.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::near_names::NearNames;
use super::references::Target;
use crate::manifest::{FieldPath, SYSTEM_NAMESPACES, placeholder};
use crate::model::{
    Checked, Diagnostic, FLUX_NAMESPACE, FLUX_OPERATOR_GROUP, LiveSource, Rule, RuleFindings, Severity,
    SkipReason, UnitId, is_flux_group,
};
use crate::rules::cluster::absence::{is_from_gitops, unproven};
use crate::rules::cluster::unknown_values::is_unknown_text;
use crate::rules::cluster::{Cluster, ClusterObject};

const NAMESPACE: (&str, &str) = ("", "Namespace");

/// Each of these makes a Namespace of its own name.
const MAKERS: [(&str, &str); 4] = [
    NAMESPACE,
    ("project.openshift.io", "Project"),
    ("project.openshift.io", "ProjectRequest"),
    ("hnc.x-k8s.io", "SubnamespaceAnchor"),
];

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let view = cluster.view;
    if view.is_complete || view.inputs.desired.units.is_empty() {
        return;
    }
    let mut seen = existing(cluster);
    let unknown: Vec<_> = seen.iter().copied().filter(|name| is_unknown_text(name)).collect();
    let near_names = LazyCell::new(|| {
        let made = cluster.of_kind(NAMESPACE).into_iter().map(|object| object.name);
        let targets: Vec<_> =
            made.chain(SYSTEM_NAMESPACES).map(|name| Target::new(NAMESPACE, None, name)).collect();
        NearNames::of(targets.iter())
    });
    let unit_namespaces: HashMap<_, _> =
        cluster.steps().all().iter().map(|step| (&step.id, step.object.namespace)).collect();
    for &object in cluster.objects().iter().filter(|object| is_from_gitops(**object)) {
        let Some(name) = object.namespace.filter(|name| !seen.contains(name)) else { continue };
        if !has_known_scope(cluster, object) {
            continue;
        }
        seen.insert(name);
        let field = FieldPath::of("metadata.namespace");
        if is_unknown_text(name)
            || !object.knows(&field)
            || unknown.iter().any(|it| placeholder::could_equal(it, name))
        {
            continue;
        }
        let absence = format!("nothing makes the Namespace {name}");
        // A unit whose own object is in this namespace cannot be the one that makes it.
        let units = cluster.unrendered().could_provide(Some(name), object.unit());
        let diagnostic = match units
            .and_then(|units| units.only(|unit| unit_namespaces.get(unit) != Some(&Some(name))))
        {
            Some(units) => unproven(&absence, &units),
            None => {
                let retried =
                    cluster.steps().applying(object).map(|step| format!("; {}", step.after_first_failure()));
                let message = format!(
                    "{absence}, so on a new cluster its objects are refused{}",
                    retried.unwrap_or_default()
                );
                let near = near_names.near(&Target::new(NAMESPACE, None, name));
                Diagnostic::new(Rule::MissingReference, message)
                    .with_severity(Severity::Warning)
                    .with_help(near.map(|near| format!("did you mean {near}?")))
                    .with_help(["if it is made outside Git, pass it with --with"])
            }
        };
        findings.add(object, diagnostic.about(&(NAMESPACE.1, name)).for_group().on(field));
    }
}

/// The namespaces that something makes, that the base made, or that must be there for Flux or Argo CD to run.
fn existing<'a>(cluster: &Cluster<'a>) -> HashSet<&'a str> {
    let view = cluster.view;
    let mut names: HashSet<&str> = SYSTEM_NAMESPACES.into_iter().chain([FLUX_NAMESPACE]).collect();
    names.extend(MAKERS.into_iter().flat_map(|kind| cluster.of_kind(kind)).map(|object| object.name));
    for entry in &view.state.live {
        names.extend((entry.id.group_kind.as_strs() == NAMESPACE).then_some(entry.id.name.as_str()));
        names.extend(entry.id.namespace.as_deref().filter(|_| entry.source == LiveSource::With));
    }
    for loaded in view.inputs.desired.units.iter().filter(|loaded| !loaded.is_elsewhere) {
        names.extend(loaded.creates_namespace.as_deref());
        if let UnitId::Kustomization { namespace, .. } = &loaded.unit.id
            && loaded.unit.lineage().count() <= 2
        {
            names.insert(namespace);
        }
    }
    let argo_cd = ["Application", "ApplicationSet", "AppProject"].map(|kind| ("argoproj.io", kind));
    let controllers = argo_cd.into_iter().chain([(FLUX_OPERATOR_GROUP, "FluxInstance")]);
    names.extend(controllers.flat_map(|kind| cluster.of_kind(kind)).filter_map(|object| object.namespace));
    names
}

/// A renderer sets a namespace even on a cluster-scoped object, and only its CRD tells which it is.
fn has_known_scope(cluster: &Cluster, object: ClusterObject) -> bool {
    object.checked_document().is_some_and(|index| {
        cluster.view.results[index].checks.create != Checked::NotChecked(SkipReason::MissingCrd)
            || is_flux_group(&object.group_kind().group)
    })
}
