//! A Helm release before it is rendered: a chart, a name and values.

use std::sync::Arc;

use super::chart::Chart;
use super::template_analysis::{ClusterQueries, has_remote_schema};
use crate::manifest::{Redactor, ServedKind};
use crate::sources::once_map::CacheKey;
use crate::sources::render::Renderer;

#[derive(Clone)]
pub(crate) struct Release {
    pub chart: Arc<Chart>,
    pub name: String,
    pub namespace: String,
    /// The contents of the values files.
    pub values: Vec<Vec<u8>>,
    /// The arguments of `--set`.
    pub set: Vec<String>,
    pub ignores_schema: bool,
    /// Flux upgrades a release only when its chart or its values have changed. `helm upgrade` always does.
    pub upgrades_only_on_change: bool,
    /// The values that are known to come from Secrets.
    pub secrets: Redactor,
}

impl Release {
    pub(super) fn checks_schema(&self, renderer: &Renderer<'_>) -> bool {
        !(self.ignores_schema || renderer.options.binaries.offline && has_remote_schema(&self.chart.files))
    }

    /// What its templates may ask of the cluster. `tpl` can run a template from the values too.
    pub(super) fn cluster_queries(&self) -> ClusterQueries {
        let values = self.values.iter().map(|bytes| String::from_utf8_lossy(bytes));
        let text: String = values.chain(self.set.iter().map(Into::into)).collect();
        self.chart.queries.clone().and(ClusterQueries::in_text(&text))
    }

    pub fn uses_lookup(&self) -> bool {
        self.cluster_queries().uses_lookup()
    }

    /// A digest of the chart, the values and those of the served `kinds` that the templates may ask for.
    pub(super) fn key(&self, kinds: &[ServedKind]) -> CacheKey {
        let queries = self.cluster_queries();
        let visible: Vec<_> =
            kinds.iter().filter(|kind| queries.may_ask_for(&kind.group_kind.group)).collect();
        let Self { chart, name, namespace, values, set, ignores_schema, .. } = self;
        CacheKey::of(&(chart.key, name, namespace, values, set, ignores_schema, visible))
    }
}
