//! Turns a finished walk into documents and deploy units, with a finding for all that was not rendered.

use std::collections::BTreeSet;
use std::path::Path;

use super::fields::unsupported_fields;
use super::object_index::is_bootstrap;
use super::unit::{FluxUnit, Progress};
use super::walk::Walk;
use super::{kustomization, resource_set};
use crate::manifest::{FieldPath, Object, items, placeholder, text};
use crate::model::{
    Diagnostic, DocumentSet, FluxControllers, FluxRef, HealthChecks, LoadedUnit, SkipReason, UnitId,
    UnitState, UnresolvedRef, objects_of,
};
use crate::paths::normalize;
use crate::sources::error::SourceError;
use crate::sources::failure::Failure;
use crate::sources::gitops::inline_secrets;
use crate::sources::gitops::unfollowed::unfollowed_note;
use crate::sources::helm::skip_duplicate_crds;

const SUPPLY_HELP: &str =
    "--charts, --source, --var and --with can supply what is not in Git or could not be fetched";

/// `entry` is the name of the entry folder in findings.
pub(super) fn summarize(mut walk: Walk<'_>, entry: &str) -> Result<DocumentSet, SourceError> {
    let mut set = DocumentSet::default();
    let controllers =
        FluxControllers::among(objects_of(&walk.documents).chain(objects_of(walk.context.existing)));
    for unit in &walk.units {
        let mut loaded = describe(unit, &walk, controllers);
        let diagnostic = match &unit.state {
            Progress::Failed(failure) => {
                let diagnostic = failure.clone().redacted(&unit.secrets).report(&mut loaded)?;
                let mut diagnostic = match loaded.state {
                    UnitState::NotRendered(SkipReason::SourceUnavailable | SkipReason::NotRendered) => {
                        diagnostic.with_help([SUPPLY_HELP])
                    }
                    UnitState::Failed => {
                        diagnostic.pointing_at(unit.first_field_of(&["path", "chartRef", "chart"]))
                    }
                    _ => diagnostic,
                };
                diagnostic.target = unit.failure_target.clone().unwrap_or(diagnostic.target);
                Some(diagnostic)
            }
            // The rule `missing-dependency` gives the finding.
            Progress::SourceMissing(source) => {
                loaded.state = match may_be_defined_unseen(&walk, source) {
                    true => UnitState::NotRendered(SkipReason::SourceUnavailable),
                    false => UnitState::Failed,
                };
                loaded.explanation = unit.secrets.redact(&format!("nothing defines {source}"));
                None
            }
            Progress::New | Progress::Built(_) | Progress::Waiting | Progress::Done => None,
        };
        set.units.push(loaded);
        match unit.document {
            Some(index) => {
                let notes = matches!(unit.state, Progress::Done).then(|| {
                    let of_set = unit.is_resource_set().then(|| resource_set::notes_on(unit, &walk));
                    [unsupported_fields(unit), of_set.unwrap_or_default()].concat()
                });
                walk.documents[index]
                    .diagnostics
                    .extend(diagnostic.into_iter().chain(notes.unwrap_or_default()))
            }
            None => set.findings.extend(diagnostic.map(|diagnostic| diagnostic.in_file(entry))),
        }
    }
    for file in walk.units.iter().flat_map(|unit| &unit.stray_files).collect::<BTreeSet<_>>() {
        let message =
            "skipped: without a kustomization file, Flux reads only the files that end in .yaml or .yml";
        set.findings.push(Diagnostic::not_checked(SkipReason::StrayFile, message).in_file(file));
    }
    for document in walk.documents.iter_mut().filter(|document| document.skip.is_none()) {
        let note = document
            .object()
            .filter(|object| {
                document.cluster().is_some() || !UnitId::of(object).is_some_and(|id| id.is_flux())
            })
            .and_then(|object| unfollowed_note(object).or_else(|| unfollowed_sync(object, walk.entry)));
        document.diagnostics.extend(note);
    }
    skip_duplicate_crds(&mut walk.documents);
    inline_secrets::hide(&mut walk.documents);
    Ok(DocumentSet { documents: walk.documents, ..set })
}

/// The unit with what the rules about order need to know.
fn describe(unit: &FluxUnit, walk: &Walk<'_>, controllers: FluxControllers) -> LoadedUnit {
    let object_index = &walk.object_index;
    let source_field = unit.first_field_of(&["sourceRef", "chartRef", "chart", "inputsFrom"]);
    let sources = walk.sources.needed_for(unit.source(), object_index);
    let dependencies = unit.dependencies();
    let missing =
        dependencies.filter(|(_, target)| object_index.get(target).is_none() && !is_bootstrap(target));
    let mut unresolved: Vec<_> = missing
        .map(|(index, target)| UnresolvedRef {
            target,
            field: FieldPath::of("spec.dependsOn").index(index),
            is_source: false,
        })
        .collect();
    if let Progress::SourceMissing(source) = &unit.state {
        let field = source_field.clone();
        unresolved.push(UnresolvedRef { target: source.clone(), field, is_source: true });
    }
    let checks = items(&unit.spec["healthChecks"]).iter();
    let health_checks = match unit.spec["wait"] == true {
        true => HealthChecks::AllApplied,
        false => HealthChecks::Listed(
            checks
                .filter_map(|check| UnitId::named_by(&FluxRef::new(check, &unit.reference.namespace)))
                .collect(),
        ),
    };
    let creates_namespace = unit.is_release()
        && unit.spec["install"]["createNamespace"] == true
        && !text(&unit.spec["targetNamespace"]).is_empty();
    let mut loaded = LoadedUnit {
        unresolved,
        sources: sources.into_iter().map(|source| (source, source_field.clone())).collect(),
        other_parents: unit.other_parents.clone(),
        health_checks,
        values: unit.given_values.iter().cloned().collect(),
        creates_namespace: creates_namespace.then(|| unit.target_namespace().to_owned()),
        ..LoadedUnit::rendered(unit.deploy_unit.clone())
    };
    if unit.is_resource_set() {
        resource_set::describe_order(&mut loaded, unit, walk);
    } else {
        loaded.unawaited_dependencies = controllers.unawaited_dependencies(&unit.spec);
    }
    loaded
}

/// Whether a source that was not found may exist all the same: in a Kustomization or a ResourceSet that was not
/// rendered, or under a name with a placeholder.
fn may_be_defined_unseen(walk: &Walk<'_>, source: &FluxRef) -> bool {
    let is_unavailable = |unit: &FluxUnit| match &unit.state {
        Progress::Failed(Failure::Unavailable(..)) => {
            unit.deploy_unit.destination.is_local() && !unit.is_release()
        }
        _ => false,
    };
    walk.units.iter().any(is_unavailable)
        || placeholder::is_in(&source.to_string())
        || objects_of(&walk.documents).filter_map(FluxRef::to).any(|other| source.could_equal(&other))
}

/// The note for a FluxInstance that syncs a folder other than the entry folder.
fn unfollowed_sync(object: &Object, entry: &Path) -> Option<Diagnostic> {
    if object.group_kind().as_strs() != ("fluxcd.controlplane.io", "FluxInstance") {
        return None;
    }
    let sync = &object.value()["spec"]["sync"];
    (sync.is_object() && normalize(kustomization::path_of(sync)) != entry).then(|| {
        let message =
            "this FluxInstance syncs a path other than the entry folder, and that path is not followed";
        Diagnostic::not_checked(SkipReason::NotRendered, message)
            .about(&"unfollowed")
            .on(FieldPath::of("spec.sync.path"))
            .with_help(["check that path with --flux"])
    })
}
