//! Reads the files of a chart from a folder or an archive.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use crate::paths::normalize;
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::fs::{FileTree, ignore_matcher};
use crate::sources::render::Renderer;

const MAX_BYTES: u64 = 200 << 20;
/// How deeply subcharts are followed.
pub(super) const MAX_DEPTH: usize = 8;

/// The files of a chart by their paths in it. The archives of subcharts are unpacked.
pub(super) type ChartFiles = BTreeMap<PathBuf, Vec<u8>>;

/// `templates` or `crds`, for a file of the chart or of a subchart.
pub(super) fn part_of(path: &Path) -> Option<&str> {
    path.iter().step_by(2).find(|name| *name != "charts")?.to_str()
}

pub(super) fn read_chart(renderer: &Renderer<'_>, tree: &FileTree, path: &Path) -> RenderResult<ChartFiles> {
    let path = &tree.resolve(path)?;
    if !tree.is_folder(path) {
        return unpack(&tree.read(path)?, 0);
    }
    tree.read(&path.join("Chart.yaml"))?;
    renderer.note_rendered([tree.name(&path.join("Chart.yaml")).into()]);
    // `--watch` must also see the files and folders that symbolic links bring into the chart.
    let watch_target = |entry: &Path| {
        let real = tree.resolve(entry).ok().filter(|real| !real.starts_with(path));
        renderer.cache.note_read(real.and_then(|real| tree.working_path(&real)));
    };
    // Helm applies `.helmignore` itself. Applying it here only saves copying, so patterns with `!` are left to Helm.
    let patterns =
        String::from_utf8_lossy(&tree.read(&path.join(".helmignore")).unwrap_or_default()).into_owned();
    let ignored = ignore_matcher(patterns.lines().filter(|_| !patterns.contains('!')));
    let inside = |file: &Path| file.strip_prefix(path).unwrap_or(file).to_owned();
    let (mut files, mut size) = (ChartFiles::new(), 0);
    let mut enter = |folder: &Path| {
        watch_target(folder);
        !ignored.matched(inside(folder), true).is_ignore()
    };
    for file in tree.files(path, &mut enter)? {
        watch_target(&file);
        if !ignored.matched(inside(&file), false).is_ignore() {
            let bytes = tree.read(&file)?;
            size += bytes.len() as u64;
            if size > MAX_BYTES {
                return Err(Failure::broken(
                    "chart-size",
                    "",
                    format!("the chart is over the size limit of {} MiB", MAX_BYTES >> 20),
                ));
            }
            add(&mut files, inside(&file), bytes, 0)?;
        }
    }
    Ok(files)
}

fn add(files: &mut ChartFiles, path: PathBuf, bytes: Vec<u8>, depth: usize) -> RenderResult<()> {
    let is_subchart =
        path.parent().is_some_and(|parent| parent.ends_with("charts")) && part_of(&path).is_none();
    if is_subchart && depth < MAX_DEPTH && path.extension().is_some_and(|extension| extension == "tgz") {
        files.extend(
            unpack(&bytes, depth + 1)?
                .into_iter()
                .map(|(name, bytes)| (path.with_extension("").join(name), bytes)),
        );
    } else {
        files.insert(path, bytes);
    }
    Ok(())
}

pub(super) fn unpack(archive: &[u8], depth: usize) -> RenderResult<ChartFiles> {
    let broken = |error| Failure::broken("chart-archive", "", format!("cannot unpack the chart: {error}"));
    let mut files = ChartFiles::new();
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(archive).take(MAX_BYTES >> depth))
        .entries()
        .map_err(broken)?
    {
        let mut entry = entry.map_err(broken)?;
        let path: PathBuf = normalize(&entry.path().map_err(broken)?).components().skip(1).collect();
        if entry.header().entry_type().is_file()
            && path.components().all(|part| matches!(part, Component::Normal(_)))
        {
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes).map_err(broken)?;
            add(&mut files, path, bytes, depth)?;
        }
    }
    // `.helmignore` was applied when the archive was made.
    files.remove(Path::new(".helmignore"));
    Ok(files)
}
