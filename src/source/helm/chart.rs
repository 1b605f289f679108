//! A chart in memory, with its dependencies, and what it asks of a cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use crate::manifest::{self, ServedKind, SourceFile, items, parse_mapping};
use crate::source::remote::{CHART_ARCHIVE, Remote};
use crate::source::render::{Failure, Key, Outcome, Renderer, Tree, matcher, normalize};

const MAX_BYTES: u64 = 200 << 20;
const MAX_DEPTH: usize = 8;
const REVISION: &str = ".Release.Revision";

type Files = BTreeMap<PathBuf, Vec<u8>>;

pub(in crate::source) struct Chart {
    /// Subcharts are unpacked.
    pub(super) files: Files,
    pub(super) key: Key,
    /// The kinds that its `crds/` folders define.
    pub(super) kinds: Vec<ServedKind>,
    /// The text of all its templates.
    templates: String,
    /// What findings call its folder, where the user has one.
    pub(super) folder: Option<String>,
    /// The templates that are files of that folder.
    pub(super) own: BTreeSet<PathBuf>,
}

impl Chart {
    /// `path` is a folder or an archive. `values` replace the chart's own.
    pub async fn load(
        renderer: &Renderer<'_>,
        tree: &Tree,
        path: &Path,
        values: ValuesFiles<'_>,
    ) -> Outcome<Self> {
        let mut files = read(tree, path)?;
        let folder = (tree.is_folder(path) && !tree.is_remote()).then(|| tree.name(path));
        let own = files.keys().cloned().collect();
        if !values.names.is_empty() {
            let merged = values.merge(tree, &files)?;
            files.insert("values.yaml".into(), manifest::to_yaml(&merged).into());
        }
        complete(renderer, tree, path, &mut files, 0).await?;
        Ok(crate::blocking::run(move || Self::new(files, folder, own)).await)
    }

    fn new(files: Files, folder: Option<String>, own: BTreeSet<PathBuf>) -> Self {
        let within = |wanted: &'static str| {
            files.iter().filter(move |(path, _)| part_of(path) == Some(wanted)).map(|(_, bytes)| bytes)
        };
        let crds =
            within("crds").flat_map(|bytes| manifest::read(SourceFile::decode("", bytes.clone())).documents);
        Self {
            key: Key::of(&files),
            kinds: crds.filter_map(|document| ServedKind::of(document.object()?)).collect(),
            templates: within("templates").map(|bytes| String::from_utf8_lossy(bytes)).collect(),
            files,
            folder,
            own,
        }
    }

    /// Whether it may render differently once another release has brought `group`.
    pub(super) fn may_ask_for(&self, group: &str) -> bool {
        let is_computed = self.templates.split("APIVersions.Has ").skip(1).any(|call| !call.starts_with('"'));
        self.templates.contains("APIVersions")
            && (is_computed || self.templates.contains(&format!("\"{group}/")))
            && !self.templates.contains(&format!("group: {group}"))
    }

    pub(super) fn tells_upgrades_apart(&self) -> bool {
        [".IsUpgrade", ".IsInstall", REVISION].iter().any(|word| self.templates.contains(word))
    }

    /// `helm template` always renders revision 1, and Jobs are often named for the revision.
    pub(super) fn files_of_next_revision(&self) -> Files {
        let advance = |text: &str| {
            let mut advanced = String::new();
            for part in text.split_inclusive(REVISION) {
                let before = part.trim_end_matches(|c: char| c.is_alphanumeric() || "_.$".contains(c));
                match part.ends_with(REVISION) && !before.ends_with(')') {
                    true => advanced.push_str(&format!("{before}(add1 {})", &part[before.len()..])),
                    false => advanced.push_str(part),
                }
            }
            advanced
        };
        let mut files = self.files.clone();
        for (_, bytes) in files.iter_mut().filter(|(path, _)| part_of(path) == Some("templates")) {
            if let Ok(text) = std::str::from_utf8(bytes) {
                *bytes = advance(text).into();
            }
        }
        files
    }

    /// The kinds that it names in calls of `lookup`. One that is computed is taken for a Secret or a ConfigMap.
    pub(super) fn looked_up_kinds(&self) -> BTreeSet<&str> {
        let calls = self.templates.match_indices("lookup ").map(|(at, _)| &self.templates[at..]);
        let arguments = calls.filter_map(|call| call.split_whitespace().nth(2));
        arguments
            .flat_map(|kind| {
                kind.strip_prefix('"')
                    .map_or(vec!["Secret", "ConfigMap"], |kind| vec![kind.trim_end_matches('"')])
            })
            .collect()
    }

    /// Whether Helm would use the network to check its values.
    pub(super) fn has_remote_schema(&self) -> bool {
        let schemas = self.files.iter().filter(|(path, _)| path.ends_with("values.schema.json"));
        schemas.map(|(_, bytes)| String::from_utf8_lossy(bytes)).any(|text| {
            let has_remote_id = text.split("\"$id\"").skip(1).any(|rest| target(rest).starts_with("http"));
            text.split("\"$ref\"")
                .skip(1)
                .map(target)
                .any(|to| to.starts_with("http") || (has_remote_id && !to.starts_with('#')))
        })
    }
}

fn target(after_key: &str) -> &str {
    after_key.trim_start_matches([':', '"', ' ', '\t', '\r', '\n'])
}

/// Flux's `valuesFiles`.
#[derive(Default, Clone, Copy, Hash)]
pub(in crate::source) struct ValuesFiles<'a> {
    pub names: &'a [Value],
    /// They are named from the root of the source, not of the chart.
    pub in_source: bool,
    pub may_be_missing: bool,
}

impl ValuesFiles<'_> {
    fn merge(self, tree: &Tree, chart: &Files) -> Outcome<Value> {
        let mut merged = Value::Object(Default::default());
        for name in self.names.iter().filter_map(Value::as_str) {
            let bytes = match self.in_source {
                true => tree.read(Path::new(name.trim_start_matches('/'))),
                false => chart
                    .get(&normalize(name.as_ref()))
                    .cloned()
                    .ok_or_else(|| Failure::Broken(format!("the chart has no {name}"))),
            };
            if bytes.is_ok() || !self.may_be_missing {
                super::merge(
                    &mut merged,
                    parse_mapping(bytes?).map_err(|why| Failure::Broken(format!("{name}: {why}")))?,
                );
            }
        }
        Ok(merged)
    }
}

/// `templates` or `crds`, for a file of the chart or of a subchart.
pub(super) fn part_of(path: &Path) -> Option<&str> {
    path.iter().step_by(2).find(|name| *name != "charts")?.to_str()
}

fn read(tree: &Tree, path: &Path) -> Outcome<Files> {
    let path = &tree.resolve(path)?;
    if !tree.is_folder(path) {
        return unpack(&tree.read(path)?, 0);
    }
    tree.read(&path.join("Chart.yaml"))?;
    // Helm applies the patterns itself; this only saves copying.
    let patterns =
        String::from_utf8_lossy(&tree.read(&path.join(".helmignore")).unwrap_or_default()).into_owned();
    let ignored = matcher(patterns.lines().filter(|_| !patterns.contains('!')));
    let inside = |file: &Path| file.strip_prefix(path).unwrap_or(file).to_owned();
    let (mut files, mut size) = (Files::new(), 0);
    for file in tree.files(path, &mut |folder| !ignored.matched(inside(folder), true).is_ignore())? {
        if !ignored.matched(inside(&file), false).is_ignore() {
            let bytes = tree.read(&file)?;
            size += bytes.len() as u64;
            if size > MAX_BYTES {
                return Err(Failure::Broken(format!(
                    "the chart is over the size limit of {} MiB",
                    MAX_BYTES >> 20
                )));
            }
            add(&mut files, inside(&file), bytes, 0)?;
        }
    }
    Ok(files)
}

fn add(files: &mut Files, path: PathBuf, bytes: Vec<u8>, depth: usize) -> Outcome<()> {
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

fn unpack(archive: &[u8], depth: usize) -> Outcome<Files> {
    let broken = |error| Failure::Broken(format!("cannot unpack the chart: {error}"));
    let mut files = Files::new();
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
    // It was applied when the archive was made.
    files.remove(Path::new(".helmignore"));
    Ok(files)
}

/// Adds the dependencies that are not in `charts/`, as `helm dependency build` would.
async fn complete(
    renderer: &Renderer<'_>,
    tree: &Tree,
    path: &Path,
    files: &mut Files,
    depth: usize,
) -> Outcome<()> {
    let parse = |bytes: Option<&Vec<u8>>| {
        bytes.and_then(|bytes| parse_mapping(bytes.clone()).ok()).unwrap_or_default()
    };
    let [chart, lock] = ["Chart.yaml", "Chart.lock"].map(|name| parse(files.get(Path::new(name))));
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
        let subchart = if let Some(local) = repository.strip_prefix("file://") {
            let path = tree.resolve(&path.join(local))?;
            renderer.cache.note_read(tree.working_path(&path));
            let mut files = read(tree, &path)?;
            Box::pin(complete(renderer, tree, &path, &mut files, depth + 1)).await?;
            files
        } else if repository.contains("://") {
            let remote = Remote::chart(repository, name, version, false)?;
            // Archives are usually git-ignored, so an earlier commit lacks what the work tree has.
            let vendored =
                tree.working_path(&path.join("charts")).filter(|_| !format!("{name}{version}").contains('/'));
            match vendored
                .map(|charts| charts.join(format!("{name}-{version}.tgz")))
                .filter(|file| !file.is_symlink())
                .and_then(|file| std::fs::read(file).ok())
            {
                Some(archive) => unpack(&archive, 1)?,
                None => read(&remote.open(renderer).await?, CHART_ARCHIVE.as_ref())?,
            }
        } else {
            // Helm says what is missing.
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
