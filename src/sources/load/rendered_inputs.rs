//! Renders charts, overlays, and Flux and Argo CD repositories: first those of the base, then the desired ones as upgrades.

use std::path::Path;
use std::sync::Arc;

use super::base_notes::unrendered_base_units;
use super::changed;
use super::exclusions::Exclusions;
use super::plain_files;
use super::resolved_input::ResolvedInput;
use crate::model::{DocumentSet, Finding, Inputs, SkipReason};
use crate::sources::error::SourceError;
use crate::sources::failure::Failure;
use crate::sources::git::Checkout;
use crate::sources::gitops::{argocd, flux};
use crate::sources::helm::{InstalledReleases, RenderContext};
use crate::sources::input::{Base, Input};
use crate::sources::render::{Deferral, Renderer, ToolName};
use crate::sources::{helm, kustomize};

/// Which deploy units are rendered.
#[derive(Clone, Copy)]
pub(super) enum UnitSelection {
    All,
    Changed(changed::CheckOptions),
}

/// Adds the documents of the rendered `inputs` to the plain files in `loaded`.
pub(super) async fn add_rendered(
    renderer: &Renderer<'_>,
    inputs: &[Input],
    bases: &[Base],
    exclusions: &Exclusions,
    selection: UnitSelection,
    mut loaded: Inputs,
) -> Result<Inputs, SourceError> {
    let inputs = inputs.iter().filter_map(|input| ResolvedInput::in_work_tree(input).transpose());
    let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
    let (base_inputs, _checkouts) = base_versions(renderer, &inputs, bases).await?;
    // A repository gains charts and values files all the time. They are installs, and no sign of a wrong base.
    let are_listed =
        !inputs.is_empty() && inputs.iter().all(|resolved| resolved.input.listed_chart().is_some());
    loaded.base.take_if(|base| are_listed && base_inputs.is_empty() && base.documents.is_empty());

    let has_flux = inputs.iter().any(|resolved| matches!(resolved.input, Input::Flux(_)));
    let rendering = render_selected(renderer, [&base_inputs, &inputs], exclusions, selection, loaded);
    // flux takes a while to say its version, which is needed only at the end.
    let finding_flux = async {
        if has_flux {
            let _ = renderer.find_tool(ToolName::Flux).await;
        }
    };
    futures::join!(finding_flux, rendering).1
}

/// Adds what the deploying tools bring to the cluster, and drops the notes that rendering has made untrue.
pub(super) async fn finish_rendered(
    renderer: &Renderer<'_>,
    inputs: &[Input],
    loaded: &mut Inputs,
) -> Result<(), SourceError> {
    for set in [&mut loaded.desired, &mut loaded.existing] {
        set.findings.retain(|finding| !is_note_on_rendered_file(renderer, finding));
    }
    if inputs.iter().any(|input| matches!(input, Input::Flux(_))) {
        flux::add_flux_crds(renderer, loaded).await.map_err(Failure::into_error)?;
    }
    if inputs.iter().any(|input| matches!(input, Input::ArgoCd(_))) {
        argocd::assume_argo_cd_is_installed(loaded);
    }
    Ok(())
}

/// `versions` are the inputs of the base and the desired ones.
async fn render_selected(
    renderer: &Renderer<'_>,
    versions: [&[ResolvedInput]; 2],
    exclusions: &Exclusions,
    selection: UnitSelection,
    loaded: Inputs,
) -> Result<Inputs, SourceError> {
    let (UnitSelection::Changed(options), Some(_)) = (selection, &loaded.base) else {
        return render_both(renderer, versions, exclusions, loaded).await;
    };
    let has_local_sources = versions[1].iter().any(|resolved| resolved.input.has_local_sources());
    let deferral = renderer
        .deferral
        .get_or_init(|| Deferral::new(has_local_sources || renderer.fetcher.may_have_charts()));
    loop {
        let mut rendered = render_both(renderer, versions, exclusions, loaded.clone()).await?;
        if !changed::widen(renderer, deferral, &rendered, options) {
            changed::mark_units(deferral, &mut rendered);
            return Ok(rendered);
        }
    }
}

async fn render_both(
    renderer: &Renderer<'_>,
    [base_inputs, inputs]: [&[ResolvedInput]; 2],
    exclusions: &Exclusions,
    mut loaded: Inputs,
) -> Result<Inputs, SourceError> {
    let (existing, nothing) = (&loaded.existing.documents, InstalledReleases::default());
    let mut installed = InstalledReleases::default();
    renderer.begin_base();
    if let Some(base) = &mut loaded.base {
        let context = RenderContext { existing, base: &[], installed: &nothing };
        render_all(renderer, base_inputs, exclusions, context, &mut installed, base).await?;
    }
    renderer.begin_desired();
    let base = loaded.base.as_ref().map_or(&[][..], |base| &base.documents);
    let (context, desired) = (RenderContext { existing, base, installed: &installed }, &mut loaded.desired);
    render_all(renderer, inputs, exclusions, context, &mut InstalledReleases::default(), desired).await?;
    if let Some(base) = &loaded.base {
        desired.findings.extend(unrendered_base_units(base, desired));
    }
    Ok(loaded)
}

/// Whether the finding says that a folder's chart or kustomization was skipped, although this run renders it.
fn is_note_on_rendered_file(renderer: &Renderer<'_>, finding: &Finding) -> bool {
    plain_files::is_note_on_unrendered_file(finding)
        && finding.location.as_ref().is_some_and(|location| renderer.has_rendered(Path::new(&location.file)))
}

/// The inputs as the base has them. Their files exist as long as the checkouts do.
async fn base_versions(
    renderer: &Renderer<'_>,
    inputs: &[ResolvedInput],
    bases: &[Base],
) -> Result<(Vec<ResolvedInput>, Vec<Arc<Checkout>>), SourceError> {
    let (mut versions, mut checkouts) = (Vec::<ResolvedInput>::new(), Vec::new());
    for base in bases {
        match (base, inputs.first()) {
            (Base::GitRef(reference), Some(first)) => {
                let checkout = renderer.cache.checkout(reference, first.full_path()).await?;
                for input in inputs {
                    versions.extend(input.in_checkout(&checkout)?);
                }
                checkouts.push(checkout);
            }
            (Base::Input(Input::Path(copy)), _) => {
                for input in inputs {
                    let is_new = |found: &ResolvedInput| {
                        versions.iter().all(|known| known.full_path() != found.full_path())
                    };
                    versions.extend(input.in_copy(copy)?.filter(is_new));
                }
            }
            (Base::Input(input), _) => versions.extend(ResolvedInput::in_work_tree(input)?),
            (Base::GitRef(_), None) => {}
        }
    }
    Ok((versions, checkouts))
}

/// Overlays are built first, because a chart may look up the objects and CRDs that they define.
async fn render_all(
    renderer: &Renderer<'_>,
    inputs: &[ResolvedInput],
    exclusions: &Exclusions,
    context: RenderContext<'_>,
    installed: &mut InstalledReleases,
    set: &mut DocumentSet,
) -> Result<(), SourceError> {
    let (mut builds, plain) = (Vec::new(), &set.documents);
    for resolved in inputs {
        if let Input::Kustomize(overlay) = &resolved.input {
            builds.push(async move {
                let built =
                    kustomize::load(renderer, overlay, (&resolved.tree, &resolved.path), context, plain)
                        .await?;
                Ok::<_, SourceError>(skip_excluded(built, resolved, exclusions))
            });
        }
    }
    futures::future::try_join_all(builds).await?.into_iter().for_each(|overlay| set.append(overlay));
    for resolved in inputs {
        let ResolvedInput { input, tree, path } = resolved;
        let rendered = match input {
            Input::Helm(chart) => {
                helm::load(renderer, chart, (tree, path), context, &set.documents, installed).await?
            }
            Input::Flux(cluster) => flux::load(renderer, cluster, (tree, path), context, installed).await?,
            Input::ArgoCd(entry) => {
                Box::pin(argocd::load(renderer, entry, (tree, path), context, installed)).await?
            }
            Input::Kustomize(_) | Input::Path(_) | Input::Stdin => continue,
        };
        set.append(skip_excluded(rendered, resolved, exclusions));
    }
    Ok(())
}

fn skip_excluded(mut set: DocumentSet, input: &ResolvedInput, exclusions: &Exclusions) -> DocumentSet {
    let ResolvedInput { tree, path, .. } = input;
    let input_name = tree.name(path);
    for document in &mut set.documents {
        let [file, input] = [document.file(), &input_name].map(|name| Path::new(tree.without_revision(name)));
        if exclusions.cover_rendered(file, input) {
            document.skip(SkipReason::Excluded, "--exclude matches the source file");
        }
    }
    set
}
