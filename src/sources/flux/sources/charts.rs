//! From a HelmRelease to its chart.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::{Found, Sources, Supply, is_known};
use crate::manifest::{items, text};
use crate::sources::flux::inventory::{Inventory, Reference};
use crate::sources::helm::{Chart, ValuesFiles, is_chart};
use crate::sources::remote::{CHART_ARCHIVE, Remote};
use crate::sources::render::{CacheKey, Failure, Naming, Outcome, Tree};

/// How to get a chart: its source, and its path there.
#[derive(Hash)]
pub(in crate::sources::flux) struct ChartSupply {
    supply: Supply,
    path: PathBuf,
    /// The spec with `valuesFiles`.
    spec: Value,
    values_in_source: bool,
}

impl Sources<'_> {
    pub fn find_chart(&self, release: &Value, namespace: &str, inventory: &Inventory) -> Found<ChartSupply> {
        let whole = |supply, spec: &Value| ChartSupply {
            supply,
            path: PathBuf::new(),
            spec: spec.clone(),
            values_in_source: false,
        };
        let defined = |source: &Reference| {
            inventory.get(source).map(|entry| &entry.value["spec"]).ok_or_else(|| source.clone())
        };
        let direct = Reference::new(&release["chartRef"], namespace);
        let (spec, namespace) = match direct.kind.as_str() {
            "" => (&release["chart"]["spec"], namespace),
            "HelmChart" if self.stand_in(&direct).is_none() => (defined(&direct)?, direct.namespace.as_str()),
            _ => {
                let supply = match self.find(&direct, inventory, 0)? {
                    Supply::Fetched { remote: Remote::OciArtifact(registry, revision), .. } => {
                        let name = registry.address.file_name();
                        self.chart_by_name(&self.cluster.charts, &name, revision.word()).unwrap_or(
                            Supply::Fetched {
                                remote: Remote::OciChart(registry, revision),
                                ignore: String::new(),
                            },
                        )
                    }
                    other => other,
                };
                return Ok(whole(supply, &Value::Null));
            }
        };
        let source = Reference::new(&spec["sourceRef"], namespace);
        let (name, version) = (text(&spec["chart"]), text(&spec["version"]));
        if source.kind != "HelmRepository" {
            let supply = self.find(&source, inventory, 0)?;
            let by_name = self
                .chart_by_name(&self.cluster.charts, name, version)
                .filter(|_| matches!(supply, Supply::Fetched { .. }));
            let in_source = || ChartSupply {
                path: name.trim_start_matches('/').into(),
                values_in_source: true,
                ..whole(supply, spec)
            };
            return Ok(by_name
                .filter(|_| spec["valuesFiles"].is_null())
                .map_or_else(in_source, |supply| whole(supply, spec)));
        }
        let folders = self.stand_in(&source).map_or_else(
            || defined(&source).map(|_| self.cluster.charts.clone()),
            |folder| Ok(vec![folder]),
        )?;
        let supply = self.chart_by_name(&folders, name, version).unwrap_or_else(|| match defined(&source) {
            Ok(repository) if is_known(repository) && self.stand_in(&source).is_none() => {
                let remote =
                    Remote::chart(text(&repository["url"]), name, version, repository["insecure"] == true);
                remote.map_or_else(Supply::Failed, |remote| Supply::Fetched { remote, ignore: String::new() })
            }
            _ => Supply::Failed(Failure::Unavailable(format!(
                "the chart {name} of {source} is not at hand; supply it with --charts"
            ))),
        });
        Ok(whole(supply, spec))
    }

    fn chart_by_name(&self, folders: &[PathBuf], name: &str, version: &str) -> Option<Supply> {
        let name = Path::new(name).file_name()?.to_str()?;
        let names = [
            format!("{name}-{version}.tgz"),
            format!("{name}-{version}"),
            name.to_owned(),
            format!("{name}.tgz"),
        ];
        let mut paths = names
            .iter()
            .filter(|name| !name.contains('/'))
            .flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
        paths.find(|path| is_chart(path)).map(Supply::Folder)
    }

    pub async fn open_chart(&self, chart: &ChartSupply) -> Outcome<Arc<Chart>> {
        let ChartSupply { supply, path, spec, values_in_source } = chart;
        let loading = async {
            let (tree, path) = match supply {
                // Its dependencies may lie beside it.
                Supply::Folder(folder) if !values_in_source => {
                    let tree = Tree::new(Path::new("/"), Naming::Local)?;
                    let path = tree.resolve(&std::path::absolute(folder).unwrap_or_default())?;
                    (Arc::new(tree), path)
                }
                Supply::Fetched { remote: Remote::Chart { .. } | Remote::OciChart(..), .. } => {
                    (self.open(supply).await?, CHART_ARCHIVE.into())
                }
                _ => (self.open(supply).await?, path.clone()),
            };
            let values = ValuesFiles {
                names: items(&spec["valuesFiles"]),
                in_source: *values_in_source,
                may_be_missing: spec["ignoreMissingValuesFiles"] == true,
            };
            Chart::load(self.renderer, &tree, &path, values).await.map(Arc::new)
        };
        self.charts.get(CacheKey::of(chart), loading).await
    }
}
