//! Adds the dependencies that a chart lists and does not have in its `charts/` folder.

use std::path::Path;

use super::files::{ChartFiles, MAX_DEPTH, read_chart, unpack};
use super::local_charts::LocalCharts;
use crate::manifest::{items, parse_mapping};
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::fetch::{CHART_ARCHIVE, Remote, url_of_repository};
use crate::sources::fs::FileTree;
use crate::sources::render::Renderer;

/// Adds the dependencies that are not in `charts/`, as `helm dependency build` would.
pub(super) async fn add_dependencies(
    renderer: &Renderer<'_>,
    local_charts: LocalCharts<'_>,
    (tree, path): (&FileTree, &Path),
    files: &mut ChartFiles,
    depth: usize,
) -> RenderResult<()> {
    let parse = |bytes: Option<&Vec<u8>>| {
        bytes.and_then(|bytes| parse_mapping(bytes.clone()).ok()).unwrap_or_default()
    };
    // A chart of `apiVersion: v1` lists its dependencies in a file of their own.
    let names = match files.contains_key(Path::new("requirements.yaml")) {
        true => ["requirements.yaml", "requirements.lock"],
        false => ["Chart.yaml", "Chart.lock"],
    };
    let [chart, lock] = names.map(|name| parse(files.get(Path::new(name))));
    for (index, dependency) in items(&chart["dependencies"]).iter().enumerate().filter(|_| depth < MAX_DEPTH)
    {
        let is_subchart = |file: &Path| {
            file.starts_with("charts") && file.ends_with("Chart.yaml") && file.iter().count() == 3
        };
        if files
            .iter()
            .any(|(file, bytes)| is_subchart(file) && parse(Some(bytes))["name"] == dependency["name"])
        {
            continue;
        }
        let locked = items(&lock["dependencies"]).iter().find(|locked| locked["name"] == dependency["name"]);
        let [name, version, repository] = ["name", "version", "repository"]
            .map(|key| locked.unwrap_or(dependency)[key].as_str().unwrap_or_default());
        let in_dependency = |failure: Failure| failure.map(|why| format!("the dependency {name}: {why}"));
        let repository = &url_of_repository(&renderer.fetcher.tools, repository, renderer.options.timeout)
            .await
            .map_err(in_dependency)?;
        let subchart = if let Some(local) = repository.strip_prefix("file://") {
            let path = tree.resolve(&path.join(local)).map_err(in_dependency)?;
            renderer.cache.note_read(tree.working_path(&path));
            read_dependency(renderer, local_charts, (tree, &path), depth + 1).await?
        } else if repository.contains("://") {
            let remote = Remote::chart(repository, name, version, false)?;
            if let Some(archive) = archive_in_work_tree((tree, path), name, version) {
                unpack(&archive, 1)?
            } else {
                // A chart that wraps another often has the same name, and must not be taken for its own dependency.
                let own = tree.resolve(path).ok().and_then(|real| tree.working_path(&real));
                let local = local_charts.open(repository, name, version)?;
                let (tree, path) = match local.filter(|(tree, path)| tree.working_path(path) != own) {
                    Some(found) => found,
                    None => {
                        (renderer.fetcher.open(&remote).await.map_err(in_dependency)?, CHART_ARCHIVE.into())
                    }
                };
                read_dependency(renderer, local_charts, (&tree, &path), depth + 1).await?
            }
        } else {
            // Helm will report the missing dependency.
            continue;
        };
        files.extend(
            subchart
                .into_iter()
                .map(|(file, bytes)| (Path::new(&format!("charts/dependency-{index}")).join(file), bytes)),
        );
    }
    Ok(())
}

/// The files of a dependency, with its own dependencies. An archive holds those already.
async fn read_dependency(
    renderer: &Renderer<'_>,
    local_charts: LocalCharts<'_>,
    (tree, path): (&FileTree, &Path),
    depth: usize,
) -> RenderResult<ChartFiles> {
    let mut files = read_chart(renderer, tree, path)?;
    if tree.is_folder(path) {
        Box::pin(add_dependencies(renderer, local_charts, (tree, path), &mut files, depth)).await?;
    }
    Ok(files)
}

/// The archives in `charts/` are usually git-ignored, so the chart of an earlier commit takes those of the work tree.
fn archive_in_work_tree((tree, chart): (&FileTree, &Path), name: &str, version: &str) -> Option<Vec<u8>> {
    let file_name = Some(format!("{name}-{version}.tgz")).filter(|file_name| !file_name.contains('/'))?;
    let archive = tree.working_path(&chart.join("charts"))?.join(file_name);
    if archive.is_symlink() { None } else { std::fs::read(archive).ok() }
}
