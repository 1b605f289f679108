//! The steps of the walk that build Kustomizations and substitute their variables.

use std::collections::HashSet;

use futures::future::join_all;
use serde_json::json;

use super::kustomization::KustomizationBuild;
use super::object_index::ObjectIndex;
use super::sources::SourceOrigin;
use super::unit::{FluxUnit, Progress};
use super::variables::Variables;
use super::walk::Walk;
use super::{kustomization, placeholders, substitution, variables};
use crate::model::{AppliedBy, Document, FluxRef, Rendered};
use crate::sources::failure::RenderResult;

/// Builds the entry folder, as its own Kustomization if it holds one.
pub(super) async fn build_entry(walk: &mut Walk<'_>) {
    let mut unit = FluxUnit::entry(json!({"path": walk.entry.to_string_lossy()}));
    let built = build(walk, &SourceOrigin::ThisRepository { ignore: String::new() }, &unit).await;
    record(&mut unit, built);
    if let Progress::Built(built) = &unit.state {
        let documents = || built.iter().map(|built| &built.document);
        documents()
            .filter(|document| document.object().is_some_and(|object| object.kind.ends_with("Repository")))
            .for_each(|source| walk.object_index.add(source));
        let objects = documents().chain(walk.context.existing).filter_map(Document::object);
        walk.sources.this_repository.find_entry_source(objects, walk.entry, &walk.object_index);
        match documents().filter_map(FluxUnit::of).find(|unit| walk.applies_entry(unit)) {
            Some(own) => unit = own,
            None => rebuild_with_spec_ignore(walk, &mut unit).await,
        }
    }
    walk.units.push(unit);
}

/// The first build of the entry folder has found its source, whose `spec.ignore` changes what the folder holds.
async fn rebuild_with_spec_ignore(walk: &Walk<'_>, entry: &mut FluxUnit) {
    let origin = walk.sources.find(walk.sources.this_repository.entry_source(), &walk.object_index, 0);
    if let Ok(origin @ SourceOrigin::ThisRepository { ignore }) = &origin
        && !ignore.is_empty()
    {
        let built = build(walk, origin, entry).await;
        // If the patterns hide the whole folder, the cluster must get it in some other way.
        if !built.as_ref().is_ok_and(|built| built.objects.is_empty()) {
            record(entry, built);
        }
    }
}

async fn build(walk: &Walk<'_>, origin: &SourceOrigin, unit: &FluxUnit) -> RenderResult<KustomizationBuild> {
    kustomization::build(
        walk.renderer,
        &walk.sources.open(origin).await?,
        (&unit.deploy_unit.id, &unit.spec),
        &unit.secrets,
        &walk.cluster.repositories,
    )
    .await
}

fn record(unit: &mut FluxUnit, built: RenderResult<KustomizationBuild>) {
    unit.state = built.map_or_else(Progress::Failed, |built| {
        unit.stray_files = built.stray_files;
        Progress::Built(built.objects)
    });
}

/// Builds each new Kustomization whose source is defined.
pub(super) async fn build_pending(walk: &mut Walk<'_>) -> bool {
    let mut ready = Vec::new();
    for (index, unit) in
        walk.units.iter_mut().enumerate().filter(|(_, unit)| unit.is_pending() && unit.is_kustomization())
    {
        match walk.sources.find(&unit.source(), &walk.object_index, 0) {
            Ok(origin) => ready.push((index, origin)),
            Err(source) => unit.state = Progress::SourceMissing(source),
        }
    }
    let builds: Vec<_> =
        ready.iter().map(|(index, origin)| build(walk, origin, &walk.units[*index])).collect();
    for ((index, _), built) in ready.iter().zip(join_all(builds).await) {
        record(&mut walk.units[*index], built);
    }
    !ready.is_empty()
}

/// Finishes the built Kustomizations whose `substituteFrom` objects are all known. If there is none, it finishes
/// those that are most likely to lead to the objects that the others lack.
pub(super) fn substitute_built(walk: &mut Walk<'_>) -> bool {
    let mut waiting = Vec::new();
    for (index, unit) in walk.units.iter().enumerate() {
        if let Progress::Built(built) = &unit.state {
            let defines: HashSet<_> =
                built.iter().filter_map(|built| FluxRef::to(built.document.object()?)).collect();
            let mut lacks = variables::sources(&unit.spec, &unit.reference.namespace);
            lacks.retain(|source| walk.object_index.get(source).is_none() && !defines.contains(source));
            waiting.push((index, defines, lacks));
        }
    }
    // The lowest rank goes first: a unit that lacks nothing, then one whose missing objects no other built unit
    // defines, and among equals one that defines further units.
    let ranks = waiting.iter().map(|(index, defines, lacks)| {
        let can_wait =
            lacks.iter().any(|source| waiting.iter().any(|(_, others, _)| others.contains(source)));
        let is_leaf =
            !defines.iter().any(|defined| ["Kustomization", "ResourceSet"].contains(&defined.kind.as_str()));
        (*index, (!lacks.is_empty()).then_some((can_wait, is_leaf)))
    });
    let ranks: Vec<_> = ranks.collect();
    let Some(best) = ranks.iter().map(|(_, rank)| *rank).min() else { return false };
    ranks.into_iter().filter(|(_, rank)| *rank == best).for_each(|(index, _)| substitute(walk, index));
    true
}

fn substitute(walk: &mut Walk<'_>, index: usize) {
    let Progress::Built(built) = std::mem::replace(&mut walk.units[index].state, Progress::Done) else {
        return;
    };
    let FluxUnit { spec, reference, deploy_unit, secrets, document, .. } = &walk.units[index];
    let mut own = ObjectIndex::default();
    if spec["postBuild"]["substituteFrom"].is_array() {
        built.iter().for_each(|built| own.add(&built.document));
    }
    let mut rendered =
        Rendered::new(deploy_unit, AppliedBy::KustomizeController { force: spec["force"] == true }, secrets);
    rendered.secrets.learn_copied(built.iter().filter_map(|built| built.document.object()));
    let variables = Variables::gather(
        spec,
        &reference.namespace,
        [&walk.object_index, &own],
        secrets,
        &walk.cluster.variables,
    );
    let documents = variables.map(|variables| {
        let own_document = document.map(|index| &walk.documents[index]);
        rendered.origins.variables =
            variables.origins(spec, &reference.namespace, [&walk.object_index, &own], own_document);
        let documents = built.iter().map(|built| {
            let mut document = substitution::substitute(&variables, built, &rendered);
            kustomization::finish(&mut document, spec, &deploy_unit.id);
            placeholders::mark_visible(&mut document);
            document
        });
        documents.collect()
    });
    walk.finish_unit(index, documents);
}
