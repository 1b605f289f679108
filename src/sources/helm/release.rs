//! A Helm release before it is rendered: a chart, a name and values.

use std::sync::Arc;

use super::chart::Chart;
use super::schema_reach::SchemaReach;
use super::set_value::SetValue;
use super::template_analysis::ClusterQueries;
use crate::manifest::{Location, Redactor, ServedKind};
use crate::model::{CacheKey, Document, GivenValues, UnitId, ValuesLayer};
use crate::sources::render::{Renderer, Text};

#[derive(Clone)]
pub(crate) struct Release {
    /// The unit that it belongs to, if `--changed` may leave it out.
    pub unit: Option<UnitId>,
    pub chart: Arc<Chart>,
    pub name: String,
    pub namespace: String,
    /// The contents of the values files.
    pub values: Vec<Vec<u8>>,
    /// The arguments of `--set` and its variants.
    pub set: Vec<SetValue>,
    pub ignores_schema: bool,
    /// Whether its test hooks are rendered.
    pub has_tests: bool,
    /// `None` for the helm program, which upgrades whether or not anything has changed.
    pub controller: Option<ControllerRelease>,
    /// `None` if Helm asks a server.
    pub client_only: Option<ClientOnly>,
    /// The values that are known to come from Secrets.
    pub secrets: Redactor,
}

/// The options of a `helm template` without a server, as Argo CD runs it. `lookup` then finds nothing.
#[derive(Clone, Hash)]
pub(crate) struct ClientOnly {
    pub kube_version: String,
    pub api_versions: Vec<String>,
    /// Whether the kinds of the cluster's CRDs are added to `api_versions`.
    pub sees_crds: bool,
}

/// What helm-controller compares with the installed release, besides the chart and the values.
#[derive(Clone)]
pub(crate) struct ControllerRelease {
    /// The cluster that it is installed on, unless that is the local one.
    pub cluster: Option<String>,
    pub storage_namespace: String,
    /// Whether a chart of another name is an upgrade, as under `chartNameChangeStrategy: InPlaceUpdate`.
    pub upgrades_to_other_chart: bool,
    /// A digest of `postRenderers` and `commonMetadata`.
    pub post_renderers: CacheKey,
}

impl Release {
    /// The chart with its own values, as the helm program installs it.
    pub fn new(chart: Arc<Chart>, name: &str, namespace: &str) -> Self {
        Self {
            unit: None,
            chart,
            name: name.to_owned(),
            namespace: namespace.to_owned(),
            values: Vec::new(),
            set: Vec::new(),
            ignores_schema: false,
            has_tests: false,
            controller: None,
            client_only: None,
            secrets: Redactor::default(),
        }
    }

    /// The objects of the manifest get this, but not hooks or the files of `crds/`.
    pub(super) fn add_ownership_metadata(&self, document: &mut Document) {
        let Self { name, namespace, .. } = self;
        document.set_metadata("labels", [("app.kubernetes.io/managed-by", "Helm")]);
        document.set_metadata(
            "annotations",
            [("meta.helm.sh/release-name", name.as_str()), ("meta.helm.sh/release-namespace", namespace)],
        );
    }

    /// `layers` are the places of its values, and `fallback` is that of the release itself.
    pub fn given_values(&self, layers: &[ValuesLayer], fallback: Location) -> GivenValues {
        GivenValues {
            chart: self.chart.clone(),
            layers: [&self.chart.values_files, layers].concat(),
            fallback,
        }
    }

    fn storage_namespace(&self) -> &str {
        self.controller.as_ref().map_or(&self.namespace, |controller| &controller.storage_namespace)
    }

    /// Whether it upgrades `earlier`, which has its name and namespace. Otherwise helm-controller uninstalls that one:
    /// <https://github.com/fluxcd/helm-controller/blob/v1.6.3/internal/action/verify.go> (`ReleaseTargetChanged`).
    pub(super) fn continues(&self, earlier: &Self) -> bool {
        self.controller.as_ref().is_none_or(|controller| {
            self.storage_namespace() == earlier.storage_namespace()
                && (controller.upgrades_to_other_chart || self.chart.name() == earlier.chart.name())
        })
    }

    /// Whether helm-controller runs it with the post-renderers of `earlier`. A change of those causes an upgrade:
    /// <https://github.com/fluxcd/helm-controller/blob/v1.6.3/internal/reconcile/state.go>.
    pub(super) fn keeps_post_renderers_of(&self, earlier: &Self) -> bool {
        let digest = |release: &Self| release.controller.as_ref().map(|controller| controller.post_renderers);
        digest(self).is_some() && digest(self) == digest(earlier)
    }

    pub(super) fn checks_schema(&self, renderer: &Renderer<'_>) -> bool {
        !(self.ignores_schema
            || renderer.options.binaries.offline && self.chart.schema_reach() == SchemaReach::Network)
    }

    /// What its templates may ask of the cluster. `tpl` can run a template from the values too.
    pub(super) fn cluster_queries(&self) -> ClusterQueries {
        let values = self.values.iter().map(|bytes| String::from_utf8_lossy(bytes));
        let text: String = values.chain(self.set.iter().map(SetValue::text)).collect();
        self.chart.queries.clone().and(ClusterQueries::in_text(&text))
    }

    pub fn uses_lookup(&self) -> bool {
        self.cluster_queries().uses_lookup()
    }

    /// Tells `--changed` what the release is rendered from.
    pub(super) fn record_inputs(&self, renderer: &Renderer<'_>) {
        let Some((deferral, unit)) = renderer.deferral.get().zip(self.unit.as_ref()) else { return };
        deferral.record(unit, self.chart.key, || Text::of(self.chart.files.values().map(Vec::as_slice)));
        deferral.record(unit, self.key(&[]), || {
            let set: String = self.set.iter().map(SetValue::text).collect();
            let own = format!("{} {} {set}", self.name, self.namespace);
            Text::of(self.values.iter().map(Vec::as_slice).chain([own.as_bytes()]))
        });
    }

    /// A digest of the chart, the values and those of the served `kinds` that the templates may ask for.
    pub(super) fn key(&self, kinds: &[ServedKind]) -> CacheKey {
        let queries = self.cluster_queries();
        let visible: Vec<_> =
            kinds.iter().filter(|kind| queries.may_ask_for(&kind.group_kind.group)).collect();
        let Self { chart, name, namespace, values, set, ignores_schema, has_tests, client_only, .. } = self;
        CacheKey::of(&(
            chart.key,
            name,
            namespace,
            values,
            set,
            ignores_schema,
            has_tests,
            client_only,
            visible,
        ))
    }
}
