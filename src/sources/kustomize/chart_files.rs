//! Adds the charts of `helmCharts` to the files of a build, from `chartHome`, local folders or the cache.

use std::path::Path;
use std::sync::Arc;

use super::build_files::{BuildChart, BuildFiles, BuildHelm};
use super::helm_charts::ChartUse;
use super::options::HelmChartsOptions;
use crate::manifest::{locate_in_values, to_yaml};
use crate::model::{ValueOrigins, ValuesLayer};
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::fetch::{CHART_ARCHIVE, Remote};
use crate::sources::fs::{FileTree, Naming};
use crate::sources::helm::{
    Capabilities, Chart, Dependencies, LocalCharts, Release, ReleaseValues, ValuesFiles,
};
use crate::sources::local_repository::LocalRepository;
use crate::sources::render::Renderer;

pub(super) async fn add_charts(
    renderer: &Renderer<'_>,
    build: &mut BuildFiles,
    uses: Vec<ChartUse>,
    options: HelmChartsOptions<'_>,
    repositories: &[LocalRepository],
) -> RenderResult<()> {
    let local = LocalCharts { folders: options.charts, repositories };
    let loadings: Vec<_> = uses.iter().map(|used| load(renderer, used, local)).collect();
    let loaded = futures::future::join_all(loadings).await;
    for (used, chart) in uses.into_iter().zip(loaded) {
        let chart = chart.map_err(|failure| failure.map(|why| format!("the chart {}: {why}", used.name)))?;
        if build.files.keys().any(|path| path.starts_with(&used.place)) {
            let message = format!("the folder {} has a reserved name", used.place.display());
            return Err(Failure::broken("reserved-name", &used.name, message));
        }
        // Helm would fetch what such a schema refers to, and kustomize has no way to tell it not to.
        let lacks_schema = chart.has_remote_schema();
        for (path, bytes) in
            chart.files().filter(|(path, _)| !(lacks_schema && path.ends_with("values.schema.json")))
        {
            let name = chart.name_of(path).unwrap_or_else(|| format!("{}/{}", used.name, path.display()));
            build.add(used.place.join(path), name, bytes.clone());
        }
        let chart = with_values(Release::new(Arc::new(chart), &used.name, renderer.namespace), used, build);
        build.charts.push(BuildChart { lacks_schema, ..chart });
    }
    let mut capabilities = Capabilities::of_cluster(renderer, options.context, options.others).await?;
    if !options.kube_version.is_empty() {
        capabilities.kubernetes = options.kube_version.to_owned();
    }
    if !options.api_versions.is_empty() {
        capabilities.api_versions = options.api_versions.to_vec();
    }
    build.helm = Some(BuildHelm { capabilities, namespace: renderer.namespace.to_owned() });
    Ok(())
}

/// Gives `release` the values of its entry, from weak to strong.
fn with_values(mut release: Release, used: ChartUse, build: &BuildFiles) -> BuildChart {
    let files = used.values_files.iter().filter_map(|path| {
        let bytes = build.files.get(path)?;
        Some((bytes.clone(), Some(ValuesLayer::file(build.names.get(path)?, bytes))))
    });
    let mut values: Vec<_> = files.collect();
    let inline = used
        .entry
        .clone()
        .map(|(file, entry)| ValuesLayer::InFile { file, field: entry.key("valuesInline") });
    values.insert(used.weaker_files.min(values.len()), (to_yaml(&used.inline_values).into(), inline));
    let layers: Vec<_>;
    (release.values, layers) = values.into_iter().unzip();
    let origins = ValueOrigins {
        chart: Some(Arc::new(ReleaseValues::new(release.clone()))),
        layers: layers.into_iter().flatten().collect(),
        ..ValueOrigins::default()
    };
    let ChartUse { release_name, place, used_in, entry, .. } = used;
    let entry = entry.and_then(|(file, field)| locate_in_values(&file, &field));
    BuildChart { release, release_name, entry, origins, place, used_in, lacks_schema: false }
}

async fn load(renderer: &Renderer<'_>, used: &ChartUse, local: LocalCharts<'_>) -> RenderResult<Chart> {
    let ChartUse { tree, home, name, version, repository, .. } = used;
    let no_values = ValuesFiles::default();
    if tree.is_folder(home) {
        // Kustomize builds no dependencies. But their archives are usually git-ignored, so a commit lacks them.
        let dependencies =
            if tree.is_revision() { Dependencies::Added(local) } else { Dependencies::Vendored };
        return Chart::load_with(renderer, tree, home, no_values, dependencies).await;
    } else if repository.is_empty() {
        return Err(tree
            .resolve(home)
            .err()
            .unwrap_or_else(|| {
                Failure::broken("missing-file", name, format!("{} is not a folder", tree.name(home)))
            })
            .map_broken(|why| format!("{why}, and no `repo` is given")));
    }
    // A chart that kustomize has pulled into the work tree is usually git-ignored too.
    if let Some(root) = tree.working_path(Path::new("")).filter(|_| tree.is_revision()) {
        let working = FileTree::new(&root, Naming::Local)?;
        if working.is_folder(home)
            && home.parent().is_some_and(|parent| parent.ends_with(format!("{name}-{version}")))
        {
            return Chart::load_with(renderer, &working, home, no_values, Dependencies::Vendored).await;
        }
    }
    let (tree, path) = match local.open(repository, name, version)? {
        Some(found) => found,
        None => {
            let remote = Remote::chart(repository, name, version, false)?;
            (renderer.fetcher.open(&remote).await?, CHART_ARCHIVE.into())
        }
    };
    Chart::load_with(renderer, &tree, &path, no_values, Dependencies::Added(local)).await
}
