//! A chart in memory, with its dependencies.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::Value;

use super::chart_keys;
use super::dependencies::add_dependencies;
use super::files::{ChartFiles, part_of, read_chart};
use super::local_charts::LocalCharts;
use super::schema_reach::SchemaReach;
use super::template_analysis::ClusterQueries;
use super::values::merge_values;
use crate::manifest;
use crate::manifest::{ServedKind, SourceFile, parse_mapping};
use crate::model::{CacheKey, ChartKeys, KnowsKeys, ValuesLayer, read_documents};
use crate::paths::normalize;
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::fs::FileTree;
use crate::sources::render::Renderer;

#[derive(Clone)]
pub(crate) struct Chart {
    pub(super) files: ChartFiles,
    pub(super) key: CacheKey,
    /// The kinds that its `crds/` folders define.
    pub(super) kinds: Vec<ServedKind>,
    /// The text of all its templates.
    pub(super) templates: String,
    pub(super) queries: ClusterQueries,
    /// Those of the user's files that Flux's `valuesFiles` merges into the defaults.
    pub(super) values_files: Vec<ValuesLayer>,
    /// The name of its folder in findings, unless it is an archive or was downloaded.
    folder: Option<String>,
    /// The files that were read from that folder, and not added as dependencies.
    own: BTreeSet<PathBuf>,
    /// Its own `values.yaml`, if `valuesFiles` has taken the place of that.
    packaged_values: Option<Vec<u8>>,
    value_keys: OnceLock<ChartKeys>,
}

impl KnowsKeys for Chart {
    fn keys(&self) -> &ChartKeys {
        let defaults = self.packaged_values.as_ref().or(self.files.get(Path::new("values.yaml")));
        self.value_keys.get_or_init(|| chart_keys::scan(&self.files, defaults.map_or(&[], Vec::as_slice)))
    }
}

impl Chart {
    /// `path` is a folder or an archive. `values` replace the chart's own.
    pub async fn load_with(
        renderer: &Renderer<'_>,
        tree: &FileTree,
        path: &Path,
        values: ValuesFiles<'_>,
        dependencies: Dependencies<'_>,
    ) -> RenderResult<Self> {
        let mut files = read_chart(renderer, tree, path)?;
        let folder = (tree.is_folder(path) && !tree.is_remote()).then(|| tree.name(path));
        let mut own: BTreeSet<_> = files.keys().cloned().collect();
        let values_files = values.layers(tree);
        let mut packaged_values = None;
        if !values.names.is_empty() {
            own.remove(Path::new("values.yaml"));
            let merged = values.merge(tree, &files)?;
            let packaged = files.insert("values.yaml".into(), manifest::to_yaml(&merged).into());
            packaged_values = Some(packaged.unwrap_or_default());
        }
        if let Dependencies::Added(local) = dependencies {
            add_dependencies(renderer, local, (tree, path), &mut files, 0).await?;
        }
        Ok(crate::blocking::run(move || Self {
            values_files,
            packaged_values,
            ..Self::new(files, folder, own)
        })
        .await)
    }

    pub(super) fn in_memory(files: ChartFiles) -> Self {
        Self::new(files, None, BTreeSet::new())
    }

    fn new(files: ChartFiles, folder: Option<String>, own: BTreeSet<PathBuf>) -> Self {
        let within = |wanted: &'static str| {
            files.iter().filter(move |(path, _)| part_of(path) == Some(wanted)).map(|(_, bytes)| bytes)
        };
        let crds =
            within("crds").flat_map(|bytes| read_documents(SourceFile::decode("", bytes.clone())).documents);
        Self {
            key: CacheKey::of(&files),
            queries: ClusterQueries::of_chart(&files),
            kinds: crds.filter_map(|document| ServedKind::of(document.object()?)).collect(),
            templates: within("templates").map(|bytes| String::from_utf8_lossy(bytes)).collect(),
            values_files: Vec::new(),
            packaged_values: None,
            value_keys: OnceLock::new(),
            files,
            folder,
            own,
        }
    }

    /// The content of `Chart.yaml`. Helm reports one that cannot be read.
    fn description(&self) -> Value {
        let bytes = self.files.get(Path::new("Chart.yaml"));
        bytes.and_then(|bytes| parse_mapping(bytes.clone()).ok()).unwrap_or_default()
    }

    pub(super) fn name(&self) -> Value {
        self.description()["name"].clone()
    }

    /// The chart with `version` applied to the version in its `Chart.yaml`.
    pub fn with_version(self, version: impl FnOnce(&str) -> String) -> Self {
        let mut description = self.description();
        let written = match &description["version"] {
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string(),
            _ => return self,
        };
        description["version"] = version(&written).into();
        self.with_file("Chart.yaml", manifest::to_yaml(&description).into())
    }

    pub(super) fn with_defaults_of(&self, other: &Self) -> Self {
        let defaults = other.files.get(Path::new("values.yaml")).cloned().unwrap_or_default();
        let queries = self.queries.clone().and(ClusterQueries::in_text(&String::from_utf8_lossy(&defaults)));
        let mut chart = self.clone().with_file("values.yaml", defaults);
        chart.own.remove(Path::new("values.yaml"));
        Self { queries, ..chart }
    }

    fn with_file(mut self, name: &str, bytes: Vec<u8>) -> Self {
        self.files.insert(name.into(), bytes);
        Self { key: CacheKey::of(&self.files), value_keys: OnceLock::new(), ..self }
    }

    pub fn files(&self) -> impl Iterator<Item = (&PathBuf, &Vec<u8>)> {
        self.files.iter()
    }

    /// Whether Helm would use the network to check the values.
    pub fn has_remote_schema(&self) -> bool {
        self.schema_reach() == SchemaReach::Network
    }

    /// Whether Helm would read a file outside the chart, and nothing on the network, to check the values.
    pub fn has_schema_in_other_file(&self) -> bool {
        self.schema_reach() == SchemaReach::OtherFile
    }

    pub(super) fn schema_reach(&self) -> SchemaReach {
        SchemaReach::of_chart(&self.files)
    }

    pub fn has_tests(&self) -> bool {
        self.templates
            .lines()
            .any(|line| line.split_once("helm.sh/hook").is_some_and(|(_, events)| events.contains("test")))
    }

    /// Whether a template calls `required` with this message.
    pub fn requires_with_message(&self, message: &str) -> bool {
        self.templates.contains(&format!("required \"{message}\""))
            || self.templates.contains(&format!("required `{message}`"))
    }

    /// Whether it differs from `earlier` although its name and version are the same.
    pub fn changes_within_version(&self, earlier: &Self) -> bool {
        let version = |chart: &Self| [chart.name(), chart.description()["version"].clone()];
        self.key != earlier.key && version(self) == version(earlier)
    }

    /// The name in findings of a file of the chart, if the user can edit it.
    pub fn name_of(&self, path: &Path) -> Option<String> {
        let folder = self.folder.as_ref().filter(|_| self.own.contains(path))?;
        Some(format!("{folder}/{}", path.display()).trim_start_matches("./").to_owned())
    }
}

/// What becomes of the dependencies that are not in a chart's `charts/` folder.
#[derive(Clone, Copy)]
pub(crate) enum Dependencies<'a> {
    /// They stay missing, and Helm says so.
    Vendored,
    /// They are read from their `file://` paths or from these folders, or else fetched.
    Added(LocalCharts<'a>),
}

/// Flux's `valuesFiles`.
#[derive(Default, Clone, Copy, Hash)]
pub(crate) struct ValuesFiles<'a> {
    pub names: &'a [Value],
    /// Whether the names are relative to the root of the source, and not to the chart.
    pub in_source: bool,
    pub may_be_missing: bool,
}

impl ValuesFiles<'_> {
    fn layers(self, tree: &FileTree) -> Vec<ValuesLayer> {
        let names =
            self.names.iter().filter_map(Value::as_str).filter(|_| self.in_source && !tree.is_remote());
        let paths = names.map(|name| normalize(name.trim_start_matches('/').as_ref()));
        paths.filter_map(|path| Some(ValuesLayer::file(&tree.name(&path), &tree.read(&path).ok()?))).collect()
    }

    fn merge(self, tree: &FileTree, chart: &ChartFiles) -> RenderResult<Value> {
        let mut merged = Value::Object(Default::default());
        for name in self.names.iter().filter_map(Value::as_str) {
            let bytes = match self.in_source {
                true => tree.read(Path::new(name.trim_start_matches('/'))),
                false => chart
                    .get(&normalize(name.as_ref()))
                    .cloned()
                    .ok_or_else(|| Failure::broken("missing-file", name, format!("the chart has no {name}"))),
            };
            if bytes.is_ok() || !self.may_be_missing {
                merge_values(
                    &mut merged,
                    parse_mapping(bytes?)
                        .map_err(|why| Failure::broken("values-syntax", name, format!("{name}: {why}")))?,
                );
            }
        }
        Ok(merged)
    }
}
