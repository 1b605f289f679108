//! The step of the walk that renders ResourceSets.

use serde_json::Value;

use super::copy_from;
use super::fault::{SetFault, SetResult};
use super::inputs::{self, PROVIDER, Providers};
use super::render::{MAX_OBJECTS, RenderedObject, no_inputs, render_all};
use super::templates::{self, Form};
use crate::manifest::{FieldPath, Object, Redactor, items, secret, sops};
use crate::model::{AppliedBy, Document, DocumentLocator, Embedding, FluxRef, Rendered, Written, objects_of};
use crate::sources::failure::Failure;
use crate::sources::flux_annotations::OperatorAnnotation;
use crate::sources::gitops::flux::unit::{FluxUnit, Progress};
use crate::sources::gitops::flux::walk::Walk;
use crate::sources::gitops::flux::{common_metadata, placeholders};

/// What a ResourceSet may still wait for. The walk waits for less as it runs out of other work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WaitFor {
    Nothing,
    /// A first provider for each selector, which a chart may yet bring.
    FirstProvider,
    /// The objects that it copies, and any further providers for its selectors.
    Everything,
}

enum Outcome {
    Objects(Vec<Document>, Option<SetFault>),
    ProviderMissing(FluxRef),
    Waits,
}

/// Renders the ResourceSets that have all they need. Unless they may wait for everything, it renders only one,
/// since that one may bring what the others wait for.
pub(crate) fn expand_pending(walk: &mut Walk<'_>, wait_for: WaitFor) -> bool {
    let is_due = |unit: &FluxUnit| match unit.state {
        Progress::Waiting => wait_for < WaitFor::Everything,
        _ => unit.is_resource_set() && unit.is_pending(),
    };
    let mut due: Vec<_> = (0..walk.units.len()).filter(|index| is_due(&walk.units[*index])).collect();
    due.sort_by_key(|index| !walk.units[*index].may_make_providers);
    let mut has_progressed = false;
    for index in due {
        has_progressed |= expand(walk, index, wait_for);
        if has_progressed && wait_for < WaitFor::Everything {
            break;
        }
    }
    has_progressed
}

fn expand(walk: &mut Walk<'_>, index: usize, wait_for: WaitFor) -> bool {
    let (documents, fault) = match render(walk, index, wait_for) {
        Ok(Outcome::Objects(documents, why_incomplete)) => (documents, why_incomplete),
        Ok(Outcome::ProviderMissing(provider)) => {
            walk.units[index].state = Progress::SourceMissing(provider);
            hide_secrets(walk, index, &[]);
            return false;
        }
        Ok(Outcome::Waits) => {
            walk.units[index].state = Progress::Waiting;
            return false;
        }
        Err(fault) => (Vec::new(), Some(fault)),
    };
    hide_secrets(walk, index, &documents);
    walk.objects_of_resource_sets += documents.len();
    walk.finish_unit(index, Ok(documents));
    if let Some(SetFault { target, failure }) = fault {
        walk.units[index].state = Progress::Failed(*failure);
        walk.units[index].failure_target = Some(target);
    }
    true
}

fn render(walk: &mut Walk<'_>, index: usize, wait_for: WaitFor) -> SetResult<Outcome> {
    let unit = &mut walk.units[index];
    let mut spec = unit.spec.clone();
    // An encrypted boolean decides what is rendered, and no placeholder can stand for it.
    sops::use_placeholders_in_values(&mut spec)
        .map_err(|field| SetFault::unknown(&FieldPath::of("spec").join(&field)))?;
    let templates = templates::all_in(&spec)?;
    unit.may_make_providers = templates.iter().any(|template| template.text.contains(PROVIDER));
    let providers = Providers::find(&spec, &unit.reference.namespace, &walk.object_index)?;
    unit.providers.clone_from(&providers.found);
    if let Some(provider) = providers.missing {
        return Ok(Outcome::ProviderMissing(provider));
    }
    if (providers.has_selector && wait_for == WaitFor::Everything)
        || (providers.has_unmatched_selector && wait_for >= WaitFor::FirstProvider)
    {
        return Ok(Outcome::Waits);
    }
    let mut inputs =
        inputs::gather((&unit.reference, &spec), &providers, &walk.object_index, walk.context.existing)?;
    unit.secrets.absorb(&inputs.secrets);
    // Providers that export nothing, such as one for pull requests while none is open, give no objects.
    if inputs.sets.is_empty() && items(&spec["inputsFrom"]).is_empty() {
        inputs.sets.push(no_inputs());
    }
    let objects =
        render_all(&templates, &inputs.sets, MAX_OBJECTS.saturating_sub(walk.objects_of_resource_sets))?;
    let mut sources = objects.iter().filter_map(|object| copy_from::source_of(object.document.object()?));
    if wait_for == WaitFor::Everything && sources.any(|source| walk.object_index.get(&source).is_none()) {
        return Ok(Outcome::Waits);
    }
    let why_incomplete = inputs.why_incomplete.map(|why| {
        let rest =
            if objects.is_empty() { "" } else { "; only the objects of its other inputs were checked" };
        SetFault::new(&FieldPath::of("spec.inputsFrom"), Failure::not_rendered(format!("{why}{rest}")))
    });
    Ok(Outcome::Objects(into_documents(objects, &spec, &walk.units[index], walk), why_incomplete))
}

/// Changes the objects as the operator does before it applies them, and points each at its template.
fn into_documents(
    objects: Vec<RenderedObject>,
    spec: &Value,
    unit: &FluxUnit,
    walk: &Walk<'_>,
) -> Vec<Document> {
    let owner = &walk.documents[unit.document.unwrap_or_default()];
    let embedding_document = owner.as_embedding();
    let force = owner.object().is_some_and(|set| set.has_operator_annotation(OperatorAnnotation::Forced));
    let mut locator = DocumentLocator::default();
    let documents = objects.into_iter().map(|RenderedObject { mut document, template }| {
        let mut rendered = Rendered::new(
            &unit.deploy_unit,
            AppliedBy::FluxOperator { force, step: template.step },
            &unit.secrets,
        );
        common_metadata::add(&mut document, spec, &unit.deploy_unit.id);
        placeholders::mark_visible(&mut document);
        copy_from::fill(&mut document, &walk.object_index, &mut rendered.secrets);
        let text = if let Form::Text(outline) = &template.form { Some(outline.clone()) } else { None };
        let embedding =
            Embedding { document: embedding_document.clone(), field: template.field.clone(), text };
        let line = locator.line_of_embedded(&document, &embedding);
        document.rendered_from(
            owner.file(),
            Rendered { written: Written::Within { embedding, line }, ..rendered },
        )
    });
    documents.collect()
}

/// The values of the Secrets among `documents` are also in the ResourceSet or its providers, which a diff shows.
fn hide_secrets(walk: &mut Walk<'_>, index: usize, documents: &[Document]) {
    let (unit, mut secrets) = (&walk.units[index], Redactor::default());
    let is_copy = |object: &&Object| copy_from::source_of(object).is_some();
    secrets.learn_secrets_in(objects_of(documents).filter(|object| !is_copy(object)));
    if documents.is_empty() {
        let templates = templates::all_in(&unit.spec).unwrap_or_default();
        let texts = templates.iter().flat_map(|template| template.text.split("\n---"));
        for text in texts.filter(|text| secret::has_values_in(text)) {
            secrets.learn_yaml_text(text);
        }
    }
    if secrets.is_empty() {
        return;
    }
    for document in &mut walk.documents {
        let is_holder = |reference| reference == unit.reference || unit.providers.contains(&reference);
        if document
            .object()
            .filter(|object| object.kind.starts_with("ResourceSet"))
            .and_then(FluxRef::to)
            .is_some_and(is_holder)
        {
            document.hide(&secrets);
        }
    }
}
