//! `--flux`: one cluster as an input.

use std::path::Path;
use std::sync::Arc;

use super::build_kustomizations::{build_entry, build_pending, substitute_built};
use super::render_releases::render_pending;
use super::resource_set::{WaitFor, expand_pending};
use super::sources::SourceResolver;
use super::summary::summarize;
use super::walk::Walk;
use crate::model::DocumentSet;
use crate::sources::error::SourceError;
use crate::sources::failure::Failure;
use crate::sources::fs::FileTree;
use crate::sources::helm::{InstalledReleases, RenderContext};
use crate::sources::input::FluxCluster;
use crate::sources::render::Renderer;

pub(crate) async fn load(
    renderer: &Renderer<'_>,
    cluster: &FluxCluster,
    (root, entry): (&Arc<FileTree>, &Path),
    context: RenderContext<'_>,
    installed: &mut InstalledReleases,
) -> Result<DocumentSet, SourceError> {
    renderer.cache.note_read(root.working_path(Path::new("")));
    let sources = SourceResolver::new(renderer, cluster, root).await.map_err(Failure::into_error)?;
    let (object_index, units, documents, objects_of_resource_sets) = Default::default();
    let mut walk = Walk {
        renderer,
        cluster,
        entry,
        sources,
        context,
        object_index,
        units,
        documents,
        objects_of_resource_sets,
    };
    context.existing.iter().for_each(|document| walk.object_index.add(document));
    build_entry(&mut walk).await;
    // Each step returns whether it made progress, and may reveal more units for an earlier step.
    while build_pending(&mut walk).await
        || expand_pending(&mut walk, WaitFor::Everything)
        || substitute_built(&mut walk)
        || expand_pending(&mut walk, WaitFor::FirstProvider)
        || render_pending(&mut walk, installed).await
        || expand_pending(&mut walk, WaitFor::Nothing)
    {}
    summarize(walk, &root.name(entry))
}
