//! Adds the rendered inputs to those that were only read: first the base, then the release over it.

use std::path::Path;

use super::Renderer;
use super::past::ResolvedInput;
use crate::model::{Diagnostic, Document, DocumentSet, Inputs, SkipReason, rendered_secrets};
use crate::sources::files::Exclusions;
use crate::sources::git::Checkout;
use crate::sources::{Base, Input, InputSpec, SourceError, appliers, flux, helm, kustomize};

/// What the cluster holds when an input is applied.
#[derive(Clone, Copy)]
pub(crate) struct RenderContext<'a> {
    pub existing: &'a [Document],
    pub base: &'a [Document],
    /// The Helm releases of the base.
    pub installed: &'a helm::Installed,
}

pub(crate) async fn render(
    renderer: &Renderer<'_>,
    sources: &InputSpec,
    mut documents: Inputs,
) -> Result<Inputs, SourceError> {
    let inputs = sources.inputs.iter().filter_map(|input| ResolvedInput::now(input).transpose());
    let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
    let (earlier, _checkouts) = earlier_versions(&inputs, &sources.base).await?;

    let (existing, nothing) = (&documents.existing.documents, helm::Installed::default());
    let mut installed = helm::Installed::default();
    if let Some(base) = &mut documents.base {
        let prior = RenderContext { existing, base: &[], installed: &nothing };
        render_all(renderer, &earlier, prior, &mut installed, base).await?;
    }
    let base = documents.base.as_ref().map_or(&[][..], |base| &base.documents);
    let (prior, release) = (RenderContext { existing, base, installed: &installed }, &mut documents.desired);
    render_all(renderer, &inputs, prior, &mut helm::Installed::default(), release).await?;

    let exclusions = Exclusions::new(&sources.exclude)?;
    for document in &mut release.documents {
        if exclusions.matches(Path::new(document.file())) {
            document.skip(SkipReason::Excluded, "--exclude matches the source file");
        }
    }
    let unseen = documents
        .base
        .iter()
        .flat_map(DocumentSet::unrendered)
        .map(|unit| &unit.id)
        .filter(|id| release.unrendered().all(|unit| unit.id != **id));
    let unseen: Vec<_> = unseen.map(ToString::to_string).collect();
    if !unseen.is_empty() {
        let message =
            format!("no update was checked where the base could not be rendered: {}", unseen.join(", "));
        release.findings.push(
            Diagnostic::not_checked(SkipReason::NotRendered, rendered_secrets(base).redact(&message))
                .into_finding(None),
        );
    }
    if inputs.iter().any(|placed| matches!(placed.input, Input::Flux(_))) {
        flux::supply_crds(renderer, &mut documents).await;
    }
    appliers::attach_options(&mut documents, sources.apply);
    Ok(documents)
}

/// The checkouts hold the files of the inputs.
async fn earlier_versions(
    inputs: &[ResolvedInput],
    bases: &[Base],
) -> Result<(Vec<ResolvedInput>, Vec<Checkout>), SourceError> {
    let (mut earlier, mut checkouts) = (Vec::<ResolvedInput>::new(), Vec::new());
    for base in bases {
        match (base, inputs.first()) {
            (Base::GitRef(reference), Some(first)) => {
                let (reference, inside) = (reference.clone(), first.full_path());
                let checkout = crate::blocking::run(move || Checkout::of(&reference, &inside)).await?;
                for input in inputs {
                    earlier.extend(input.at(&checkout)?);
                }
                checkouts.push(checkout);
            }
            (Base::Input(Input::Path(copy)), _) => {
                for input in inputs {
                    let is_new = |found: &ResolvedInput| {
                        earlier.iter().all(|known| known.full_path() != found.full_path())
                    };
                    earlier.extend(input.in_copy(copy)?.filter(is_new));
                }
            }
            (Base::Input(input), _) => earlier.extend(ResolvedInput::now(input)?),
            (Base::GitRef(_), None) => {}
        }
    }
    Ok((earlier, checkouts))
}

/// Charts come after overlays, because they look at what those define.
async fn render_all(
    renderer: &Renderer<'_>,
    inputs: &[ResolvedInput],
    prior: RenderContext<'_>,
    installed: &mut helm::Installed,
    reading: &mut DocumentSet,
) -> Result<(), SourceError> {
    let mut overlays = Vec::new();
    for ResolvedInput { input, tree, path } in inputs {
        if let Input::Kustomize(overlay) = input {
            overlays.push(kustomize::read(renderer, overlay, tree, path));
        }
    }
    futures::future::try_join_all(overlays).await?.into_iter().for_each(|overlay| reading.append(overlay));
    for ResolvedInput { input, tree, path } in inputs {
        let rendered = match input {
            Input::Helm(chart) => {
                helm::read(renderer, chart, (tree, path), prior, &reading.documents, installed).await?
            }
            Input::Flux(cluster) => flux::read(renderer, cluster, (tree, path), prior, installed).await?,
            Input::Kustomize(_) | Input::Path(_) | Input::Stdin => continue,
        };
        reading.append(rendered);
    }
    Ok(())
}
