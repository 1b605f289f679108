//! The `kustomize build` that Argo CD runs for a source.

use std::path::Path;
use std::sync::Arc;

use super::build_environment::BuildEnvironment;
use super::context::Context;
use super::kustomize_edits;
use super::settings::BuildFlags;
use super::spec::KustomizeOptions;
use crate::model::{Diagnostic, Document, Rendered, SkipReason};
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::fs::FileTree;
use crate::sources::kustomize::{
    self, BuildOptions, HelmCharts, HelmChartsOptions, LoadRestrictor, read_kustomization,
};

const HELM_REFUSAL: &str = "Argo CD runs only with --enable-helm in kustomize.buildOptions of argocd-cm";

/// The objects, and a note if they rest on a guess at `argocd-cm`.
pub(super) async fn build(
    context: &Context<'_>,
    (tree, folder): (&Arc<FileTree>, &Path),
    options: &KustomizeOptions,
    environment: &BuildEnvironment,
    rendered: &Rendered,
) -> RenderResult<(Vec<Document>, Option<Diagnostic>)> {
    let mut file = read_kustomization(tree, folder)?;
    kustomize_edits::apply(&mut file, options, environment, |path| tree.resolve(&folder.join(path)).is_ok())?;
    let file = &file;
    let run = |flags: BuildFlags| async move {
        let crds =
            if flags.enables_helm { context.crds_on(&rendered.unit.destination.remote) } else { Vec::new() };
        let helm = HelmChartsOptions {
            charts: &context.entry.charts,
            context: context.render_context(),
            others: &crds,
            kube_version: &options.kube_version,
            api_versions: &options.api_versions,
        };
        let options = BuildOptions {
            unit: Some(&rendered.unit.id),
            restrictor: if flags.loads_any_file {
                LoadRestrictor::Unrestricted
            } else {
                LoadRestrictor::RootOnly
            },
            helm_charts: if flags.enables_helm {
                HelmCharts::Enabled(helm)
            } else {
                HelmCharts::Refused(HELM_REFUSAL)
            },
            repositories: &context.entry.repositories,
        };
        match kustomize::build(context.renderer, tree, folder, file.clone(), options, &rendered.secrets).await
        {
            Err(Failure::Broken(fault)) if flags.enables_plugins && needs_plugin(&fault.message) => {
                Err(Failure::not_rendered("its kustomization runs a plugin, which dryrun does not"))
            }
            built => built,
        }
    };
    let flags = context.installation.settings.build_flags(&options.version);
    let (built, note) = match run(flags.unwrap_or_default()).await {
        Err(Failure::Broken(_)) if flags.is_none() => {
            let all = BuildFlags { enables_helm: true, loads_any_file: true, enables_plugins: true };
            (run(all).await?, Some(guessed_flags()))
        }
        built => (built?, None),
    };
    let mut rendered = rendered.clone();
    rendered.secrets.learn_copied(built.iter().filter_map(|built| built.document.object()));
    Ok((built.iter().map(|built| built.finish(built.document.clone(), &rendered)).collect(), note))
}

/// `error` is in kustomize's words.
fn needs_plugin(error: &str) -> bool {
    error.contains("external plugins disabled")
}

fn guessed_flags() -> Diagnostic {
    let message = "this source builds only with --enable-helm or --load-restrictor in kustomize.buildOptions, \
                   and no input has argocd-cm; it was built as if that had both";
    Diagnostic::not_checked(SkipReason::UnknownConfiguration, message)
        .about(&"build-options")
        .with_help(["pass the ConfigMap argocd-cm with --with"])
}
