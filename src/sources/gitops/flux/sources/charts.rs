//! From a HelmRelease to its chart.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::chart_version;
use super::resolver::{Found, SourceOrigin, SourceResolver, access_of, has_known_url};
use crate::manifest::{items, text};
use crate::model::{CacheKey, FluxControllers, FluxRef};
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::fetch::{CHART_ARCHIVE, Remote};
use crate::sources::gitops::flux::object_index::ObjectIndex;
use crate::sources::gitops::flux::placeholders;
use crate::sources::helm::{Chart, Dependencies, LocalCharts, ValuesFiles, chart_in, open_local_chart};

/// How to get a chart: its source, and its path there.
#[derive(Hash)]
pub(in crate::sources::gitops::flux) struct ChartOrigin {
    origin: SourceOrigin,
    path: PathBuf,
    /// The HelmChart spec, for its `valuesFiles`.
    spec: Value,
    values_in_source: bool,
    /// What Flux appends to the chart's version.
    version_metadata: Option<String>,
}

impl SourceResolver<'_> {
    pub fn find_chart(
        &self,
        release: &Value,
        namespace: &str,
        object_index: &ObjectIndex,
        controller: FluxControllers,
    ) -> Found<ChartOrigin> {
        let whole = |origin, spec: &Value| ChartOrigin {
            origin,
            path: PathBuf::new(),
            spec: spec.clone(),
            values_in_source: false,
            version_metadata: chart_version::metadata_of_helm_chart(spec),
        };
        let defined = |source: &FluxRef| {
            object_index.get(source).map(|entry| &entry.value["spec"]).ok_or_else(|| source.clone())
        };
        let direct = FluxRef::new(&release["chartRef"], namespace);
        let (spec, namespace) = match direct.kind.as_str() {
            "" => (&release["chart"]["spec"], namespace),
            "HelmChart" if self.local_folder(&direct, object_index).is_none() => {
                (defined(&direct)?, direct.namespace.as_str())
            }
            _ => {
                let origin = match self.find(&direct, object_index, 0)? {
                    SourceOrigin::Fetched {
                        remote: Remote::OciArtifact(registry, revision), access, ..
                    } => {
                        let name = registry.address.file_name();
                        self.chart_by_name(&self.cluster.charts, &name, revision.word()).unwrap_or(
                            SourceOrigin::Fetched {
                                remote: Remote::OciChart(registry, revision),
                                access,
                                ignore: String::new(),
                            },
                        )
                    }
                    other => other,
                };
                let tracks_digest = direct.kind != "HelmChart" && !controller.ignores_chart_digests;
                let version_metadata =
                    chart_version::metadata_of_artifact(&direct, object_index).filter(|_| tracks_digest);
                return Ok(ChartOrigin { version_metadata, ..whole(origin, &Value::Null) });
            }
        };
        let source = FluxRef::new(&spec["sourceRef"], namespace);
        let (name, version) = (text(&spec["chart"]), text(&spec["version"]));
        let is_unknown = |field: &str| placeholders::is_unknown(&spec[field].to_string());
        let unknown = |field: &str| {
            SourceOrigin::Failed(Failure::not_rendered(format!(
                "`{field}` of its chart depends on a value that is encrypted or not in Git"
            )))
        };
        if let Some(field) = ["chart", "valuesFiles"].into_iter().find(|field| is_unknown(field)) {
            return Ok(whole(unknown(field), &Value::Null));
        }
        if source.kind != "HelmRepository" {
            let origin = self.find(&source, object_index, 0)?;
            let by_name = self
                .chart_by_name(&self.cluster.charts, name, version)
                .filter(|_| matches!(origin, SourceOrigin::Fetched { .. }));
            let in_source = || ChartOrigin {
                path: name.trim_start_matches('/').into(),
                values_in_source: true,
                ..whole(origin, spec)
            };
            return Ok(by_name
                .filter(|_| spec["valuesFiles"].is_null())
                .map_or_else(in_source, |origin| whole(origin, spec)));
        }
        let folders = self.local_folder(&source, object_index).map_or_else(
            || defined(&source).map(|_| self.cluster.charts.clone()),
            |folder| Ok(vec![folder]),
        )?;
        let origin = self.chart_by_name(&folders, name, version).unwrap_or_else(|| match defined(&source) {
            _ if is_unknown("version") => unknown("version"),
            Ok(repository)
                if has_known_url(repository) && self.local_folder(&source, object_index).is_none() =>
            {
                let remote =
                    Remote::chart(text(&repository["url"]), name, version, repository["insecure"] == true);
                remote.map_or_else(SourceOrigin::Failed, |remote| SourceOrigin::Fetched {
                    remote,
                    access: access_of(repository),
                    ignore: String::new(),
                })
            }
            _ => SourceOrigin::Failed(Failure::source_unavailable(format!(
                "the chart {name} of {source} could not be fetched; supply it with --charts"
            ))),
        });
        Ok(whole(origin, spec))
    }

    fn chart_by_name(&self, folders: &[PathBuf], name: &str, version: &str) -> Option<SourceOrigin> {
        chart_in(folders, name, version).map(|path| SourceOrigin::Folder { path, ignore: String::new() })
    }

    pub async fn open_chart(&self, chart: &ChartOrigin) -> RenderResult<Arc<Chart>> {
        let ChartOrigin { origin, path, spec, values_in_source, version_metadata } = chart;
        let loading = async {
            let (tree, path) = match origin {
                SourceOrigin::Folder { path: folder, .. } if !values_in_source => {
                    let (tree, path) = open_local_chart(folder)?;
                    (Arc::new(tree), path)
                }
                SourceOrigin::Fetched { remote: Remote::Chart { .. } | Remote::OciChart(..), .. } => {
                    (self.open(origin).await?, CHART_ARCHIVE.into())
                }
                _ => (self.open(origin).await?, path.clone()),
            };
            let values = ValuesFiles {
                names: items(&spec["valuesFiles"]),
                in_source: *values_in_source,
                may_be_missing: spec["ignoreMissingValuesFiles"] == true,
            };
            let local =
                LocalCharts { folders: &self.cluster.charts, repositories: &self.cluster.repositories };
            let chart =
                Chart::load_with(self.renderer, &tree, &path, values, Dependencies::Added(local)).await?;
            Ok(Arc::new(match version_metadata {
                Some(metadata) => {
                    chart.with_version(|version| chart_version::with_metadata(version, metadata))
                }
                None => chart,
            }))
        };
        self.charts.get(CacheKey::of(chart), loading).await
    }
}
