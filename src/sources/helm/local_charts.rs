//! Finds a chart by its name in the folders of `--charts` and `--source`, so that it need not be fetched.

use std::path::{Path, PathBuf};

use crate::sources::failure::RenderResult;
use crate::sources::fs::{FileTree, Naming};
use crate::sources::local_repository::LocalRepository;

/// Rendered output may have a `templates/` folder too, but no `Chart.yaml`.
pub(crate) fn is_chart_folder(path: &Path) -> bool {
    path.join("Chart.yaml").is_file()
}

pub(crate) fn is_chart(path: &Path) -> bool {
    is_chart_folder(path) || (path.is_file() && path.extension().is_some_and(|extension| extension == "tgz"))
}

/// The folder or archive of the chart. One that is named for the version wins over one that is not.
pub(crate) fn chart_in(folders: &[PathBuf], name: &str, version: &str) -> Option<PathBuf> {
    let name = Path::new(name).file_name()?.to_str()?;
    let names = [
        format!("{name}-{version}.tgz"),
        format!("{name}-{version}"),
        name.to_owned(),
        format!("{name}.tgz"),
    ];
    let names = names.iter().filter(|name| !name.contains('/'));
    names.flat_map(|name| folders.iter().map(move |folder| folder.join(name))).find(|path| is_chart(path))
}

/// The folders that the user gave instead of Helm repositories.
#[derive(Clone, Copy)]
pub(crate) struct LocalCharts<'a> {
    /// `--charts`: these stand for any repository.
    pub folders: &'a [PathBuf],
    /// `--source URL=DIR`.
    pub repositories: &'a [LocalRepository],
}

impl LocalCharts<'_> {
    /// A tree that holds the chart, and the chart's path in it.
    pub fn open(self, url: &str, name: &str, version: &str) -> RenderResult<Option<(FileTree, PathBuf)>> {
        let in_source = LocalRepository::find(self.repositories, url)
            .and_then(|repository| chart_in(std::slice::from_ref(&repository.path), name, version));
        in_source
            .or_else(|| chart_in(self.folders, name, version))
            .map(|found| open_local_chart(&found))
            .transpose()
    }
}

/// A tree that holds the chart, and the chart's path in it.
pub(crate) fn open_local_chart(chart: &Path) -> RenderResult<(FileTree, PathBuf)> {
    // The chart's `file://` dependencies may lie outside its folder, but not outside its git work tree.
    let found = chart.canonicalize().unwrap_or_else(|_| crate::paths::in_real_folder(chart));
    let tree = FileTree::new(crate::paths::work_tree(&found).unwrap_or(Path::new("/")), Naming::Local)?;
    let path = tree.resolve(&found)?;
    Ok((tree, path))
}
