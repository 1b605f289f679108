//! `-k`: one overlay as an input.

use std::path::Path;
use std::sync::Arc;

use super::build::build_without;
use super::kustomization_file::{kustomization_in, read_kustomization};
use super::options::{BuildOptions, HelmCharts, HelmChartsOptions, LoadRestrictor};
use crate::manifest::{Location, Redactor};
use crate::model::{AppliedBy, DeployUnit, Document, DocumentSet, LoadedUnit, Rendered, UnitId};
use crate::sources::error::SourceError;
use crate::sources::failure::Failure;
use crate::sources::fs::FileTree;
use crate::sources::helm::RenderContext;
use crate::sources::input::Overlay;
use crate::sources::render::Renderer;

/// `others` are the plain documents that are applied along with the overlay.
pub(crate) async fn load(
    renderer: &Renderer<'_>,
    overlay: &Overlay,
    (tree, folder): (&Arc<FileTree>, &Path),
    context: RenderContext<'_>,
    others: &[Document],
) -> Result<DocumentSet, SourceError> {
    let kustomization = read_kustomization(tree, folder);
    let namespace =
        kustomization.as_ref().ok().and_then(|file| file["namespace"].as_str()).map(str::to_owned);
    let unit = DeployUnit::alone_in(UnitId::Overlay(overlay.path.display().to_string()), namespace);
    let no_secrets = Redactor::default();
    let options = BuildOptions {
        unit: Some(&unit.id),
        restrictor: LoadRestrictor::RootOnly,
        helm_charts: HelmCharts::Enabled(HelmChartsOptions {
            charts: &overlay.charts,
            context,
            others,
            kube_version: "",
            api_versions: &[],
        }),
        repositories: &overlay.repositories,
    };
    let file = Location::whole_file(tree.name(&kustomization_in(tree, folder).unwrap_or(folder.into())));
    let mut left_out = Vec::new();
    // The base may have the objects of a file that is left out, and they would look deleted.
    let may_leave_out = context.base.is_empty().then_some(&mut left_out);
    let building = async {
        build_without(renderer, (tree, folder), kustomization?, options, &no_secrets, may_leave_out).await
    };
    let built = building.await;
    // The rest may need the missing objects, as a patch needs its target.
    let needs_left_out =
        built.as_ref().map_or_else(|failure| matches!(failure, Failure::Broken(_)), Vec::is_empty);
    match left_out.first().filter(|_| needs_left_out).map_or(built, |(_, failure)| Err(failure.clone())) {
        Ok(built) => {
            let mut rendered = Rendered::new(&unit, AppliedBy::ConfiguredTool, &no_secrets);
            rendered.secrets.learn_copied(built.iter().filter_map(|built| built.document.object()));
            let documents =
                built.iter().map(|built| built.finish(built.document.clone(), &rendered)).collect();
            let mut set =
                DocumentSet { documents, findings: Vec::new(), units: vec![LoadedUnit::rendered(unit)] };
            for (remote, failure) in left_out {
                let part = DeployUnit::alone_in(
                    UnitId::Overlay(format!("{} ({remote})", overlay.path.display())),
                    None,
                );
                let failure = failure
                    .map(|why| format!("{why}; the rest of the overlay was checked without this file"));
                set.append(failure.into_document_set(&part, file.clone())?);
            }
            Ok(set)
        }
        Err(failure) => failure.into_document_set(&unit, file),
    }
}
