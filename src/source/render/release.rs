//! Adds the rendered inputs to those that were only read: first the base, then the release over it.

use std::path::Path;

use super::past::Placed;
use super::{Renderer, helm};
use crate::finding::{Finding, Rule};
use crate::manifest::{Document, Reading, Redactor};
use crate::source::files::Exclusions;
use crate::source::git::Checkout;
use crate::source::{Base, Documents, Input, SourceError, Sources, flux, kustomize};

/// What the cluster holds when an input is applied.
#[derive(Clone, Copy)]
pub(in crate::source) struct Prior<'a> {
    pub setting: &'a [Document],
    pub base: &'a [Document],
    /// The Helm releases of the base.
    pub installed: &'a helm::Installed,
}

pub(in crate::source) async fn render(
    renderer: &Renderer<'_>,
    sources: &Sources,
    mut documents: Documents,
) -> Result<Documents, SourceError> {
    let inputs = sources.inputs.iter().filter_map(|input| Placed::now(input).transpose());
    let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
    let (earlier, _checkouts) = earlier_versions(&inputs, &sources.base).await?;

    let (setting, nothing) = (&documents.setting.documents, helm::Installed::default());
    let mut installed = helm::Installed::default();
    if let Some(base) = &mut documents.base {
        let prior = Prior { setting, base: &[], installed: &nothing };
        render_all(renderer, &earlier, prior, &mut installed, base).await?;
    }
    let base = documents.base.as_ref().map_or(&[][..], |base| &base.documents);
    let (prior, release) = (Prior { setting, base, installed: &installed }, &mut documents.release);
    render_all(renderer, &inputs, prior, &mut helm::Installed::default(), release).await?;

    let exclusions = Exclusions::new(&sources.exclude)?;
    for document in &mut release.documents {
        if exclusions.matches(Path::new(&document.file.name)) {
            document.withhold("--exclude matches the source file");
        }
    }
    let unseen = documents.base.iter().flat_map(|base| &base.gaps).filter(|gap| !release.gaps.contains(gap));
    let unseen: Vec<_> = unseen.map(ToString::to_string).collect();
    if !unseen.is_empty() {
        let message =
            format!("no update was checked where the base could not be rendered: {}", unseen.join(", "));
        release.findings.push(Finding::new(Rule::NotChecked, Redactor::of_rendered(base).redact(&message)));
    }
    if inputs.iter().any(|placed| matches!(placed.input, Input::Flux(_))) {
        flux::supply_crds(renderer, &mut documents).await;
    }
    Ok(documents)
}

/// The checkouts hold the files of the inputs.
async fn earlier_versions(
    inputs: &[Placed],
    bases: &[Base],
) -> Result<(Vec<Placed>, Vec<Checkout>), SourceError> {
    let (mut earlier, mut checkouts) = (Vec::<Placed>::new(), Vec::new());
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
                    let is_new =
                        |found: &Placed| earlier.iter().all(|known| known.full_path() != found.full_path());
                    earlier.extend(input.in_copy(copy)?.filter(is_new));
                }
            }
            (Base::Input(input), _) => earlier.extend(Placed::now(input)?),
            (Base::GitRef(_), None) => {}
        }
    }
    Ok((earlier, checkouts))
}

/// Charts come after overlays, because they look at what those define.
async fn render_all(
    renderer: &Renderer<'_>,
    inputs: &[Placed],
    prior: Prior<'_>,
    installed: &mut helm::Installed,
    reading: &mut Reading,
) -> Result<(), SourceError> {
    let mut overlays = Vec::new();
    for Placed { input, tree, path } in inputs {
        if let Input::Kustomize(overlay) = input {
            overlays.push(kustomize::read(renderer, overlay, tree, path));
        }
    }
    futures::future::try_join_all(overlays).await?.into_iter().for_each(|overlay| reading.append(overlay));
    for Placed { input, tree, path } in inputs {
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
