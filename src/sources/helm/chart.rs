//! A chart in memory, with its dependencies.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files::{Files, complete, part_of, read};
use crate::manifest;
use crate::manifest::{ServedKind, SourceFile, parse_mapping};
use crate::model::read_documents;
use crate::paths::normalize;
use crate::sources::render::{CacheKey, Failure, Outcome, Renderer, Tree};

pub(crate) struct Chart {
    pub(super) files: Files,
    pub(super) key: CacheKey,
    /// The kinds that its `crds/` folders define.
    pub(super) kinds: Vec<ServedKind>,
    /// The text of all its templates.
    pub(super) templates: String,
    /// What findings call its folder, where the user has one.
    folder: Option<String>,
    /// The templates that are files of that folder.
    own: BTreeSet<PathBuf>,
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
            within("crds").flat_map(|bytes| read_documents(SourceFile::decode("", bytes.clone())).documents);
        Self {
            key: CacheKey::of(&files),
            kinds: crds.filter_map(|document| ServedKind::of(document.object()?)).collect(),
            templates: within("templates").map(|bytes| String::from_utf8_lossy(bytes)).collect(),
            files,
            folder,
            own,
        }
    }

    pub fn changes_within_version(&self, earlier: &Self) -> bool {
        let version = |chart: &Self| {
            let description = parse_mapping(chart.files.get(Path::new("Chart.yaml"))?.clone()).ok()?;
            Some([description["name"].clone(), description["version"].clone()])
        };
        self.key != earlier.key && version(self) == version(earlier)
    }

    /// What findings call a file of the chart, where it is one that the user has.
    pub(super) fn name_of(&self, path: &Path) -> Option<String> {
        let folder = self.folder.as_ref().filter(|_| self.own.contains(path))?;
        Some(format!("{folder}/{}", path.display()).trim_start_matches("./").to_owned())
    }
}

/// Flux's `valuesFiles`.
#[derive(Default, Clone, Copy, Hash)]
pub(crate) struct ValuesFiles<'a> {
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
