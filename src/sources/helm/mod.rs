//! Renders charts with the user's helm, against a real server.

mod chart;
mod command;
mod documents;
mod files;
mod habits;
mod input;
mod record;
mod revision;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

pub(super) use self::chart::{Chart, ValuesFiles};
pub(super) use self::documents::{CrdPolicy, Delivery, Manifest, withhold_spare_crds};
pub(super) use self::input::read;
use super::render::{CacheKey, LookupObjects, Outcome, RenderContext, Renderer};
use crate::manifest::{Redactor, ServedKind, placeholder};
use crate::model::{Document, objects_of};

/// One release's CRDs can change what another renders, and that one's a third.
const MAX_ROUNDS: usize = 4;

pub(super) struct Release {
    pub chart: Arc<Chart>,
    pub name: String,
    pub namespace: String,
    /// The contents of values files.
    pub values: Vec<Vec<u8>>,
    pub set: Vec<String>,
    pub ignores_schema: bool,
    /// Flux leaves a release alone until its chart or its values change.
    pub waits_for_change: bool,
}

/// What Helm printed.
pub(crate) struct Output {
    documents: Vec<Document>,
    /// The kinds that the server was made to serve for it.
    assumed: Vec<ServedKind>,
    /// The size of Helm's record of it, where that is near the limit.
    stored_bytes: Option<usize>,
}

/// Releases by namespace and name.
#[derive(Default)]
pub(super) struct Installed(HashMap<(String, String), Installation>);

struct Installation {
    chart: Arc<Chart>,
    /// Of all that it was rendered from.
    content: CacheKey,
    output: Arc<Output>,
}

impl Installed {
    fn get(&self, release: &Release) -> Option<&Installation> {
        self.0.get(&(release.namespace.clone(), release.name.clone()))
    }

    pub fn chart_of(&self, release: &Release) -> Option<&Chart> {
        Some(&self.get(release)?.chart)
    }
}

impl Release {
    pub fn has_placeholders(&self) -> bool {
        self.values.iter().any(|values| placeholder::is_in(&String::from_utf8_lossy(values)))
    }

    fn checks_schema(&self, renderer: &Renderer<'_>) -> bool {
        !(self.ignores_schema || renderer.options.binaries.offline && self.chart.has_remote_schema())
    }

    fn key(&self, kinds: &[ServedKind]) -> CacheKey {
        let visible: Vec<_> =
            kinds.iter().filter(|kind| self.chart.may_ask_for(&kind.group_kind.group)).collect();
        CacheKey::of(&(
            self.chart.key,
            &self.name,
            &self.namespace,
            &self.values,
            &self.set,
            self.ignores_schema,
            visible,
        ))
    }
}

/// Rendered output has `templates/` too, but no `Chart.yaml`.
pub(super) fn is_chart_folder(path: &Path) -> bool {
    path.join("Chart.yaml").is_file()
}

pub(super) fn is_chart(path: &Path) -> bool {
    is_chart_folder(path) || (path.is_file() && path.extension().is_some_and(|extension| extension == "tgz"))
}

/// Merges maps at every depth; anything else replaces.
pub(super) fn merge(values: &mut Value, stronger: Value) {
    match (values, stronger) {
        (Value::Object(ours), Value::Object(theirs)) => {
            theirs.into_iter().for_each(|(key, value)| merge(ours.entry(key).or_insert(Value::Null), value))
        }
        (values, stronger) => *values = stronger,
    }
}

/// Renders releases side by side, each seeing the CRDs of the others. One result for each.
pub(super) async fn render<'a>(
    renderer: &Renderer<'_>,
    releases: &[&'a Release],
    prior: RenderContext<'_>,
    beside: &[Document],
    installed: &mut Installed,
) -> Vec<Outcome<Manifest<'a>>> {
    let looked_up: BTreeSet<_> =
        releases.iter().flat_map(|release| release.chart.looked_up_kinds()).collect();
    let is_looked_up = |document: &&Document| {
        document.skip.is_none()
            && document.object().is_some_and(|object| looked_up.contains(object.kind.as_str()))
    };
    let found = prior.base.iter().chain(beside).filter(is_looked_up);
    let held = LookupObjects::new(prior.existing.iter().chain(found).cloned().collect());
    let kinds_in = |documents: &[Document]| {
        documents.iter().filter_map(|document| ServedKind::of(document.object()?)).collect::<Vec<_>>()
    };
    let existing: BTreeSet<_> = [prior.existing, prior.base, beside].into_iter().flat_map(kinds_in).collect();
    let mut kinds = existing.clone();
    kinds.extend(releases.iter().flat_map(|release| release.chart.kinds.iter().cloned()));

    let mut results = Vec::new();
    for _ in 0..MAX_ROUNDS {
        let served: Vec<_> = kinds.iter().cloned().collect();
        let mut renderings = Vec::new();
        for release in releases {
            renderings.push(render_one(renderer, release, prior, &held, &served));
        }
        results = futures::future::join_all(renderings).await;
        for (_, output) in results.iter().flatten() {
            kinds.extend(kinds_in(&output.documents).into_iter().chain(output.assumed.iter().cloned()));
        }
        if kinds.len() == served.len() {
            break;
        }
    }
    let manifests = releases.iter().zip(results).map(|(release, result)| {
        // `lookup` can copy a Secret's values anywhere.
        let mut secrets = Redactor::default();
        let values_look_up =
            release.values.iter().any(|values| String::from_utf8_lossy(values).contains("lookup "));
        if values_look_up || release.chart.looked_up_kinds().contains("Secret") {
            secrets.learn_secrets_in(objects_of(&held.documents));
        }
        let (content, output) = result.map_err(|failure| failure.map(|why| secrets.redact(&why)))?;
        let installation = Installation { chart: release.chart.clone(), content, output: output.clone() };
        installed.0.insert((release.namespace.clone(), release.name.clone()), installation);
        Ok(Manifest::new(release, &output, prior.installed.get(release).is_some(), &existing, secrets))
    });
    manifests.collect()
}

async fn render_one(
    renderer: &Renderer<'_>,
    release: &Release,
    prior: RenderContext<'_>,
    held: &LookupObjects,
    kinds: &[ServedKind],
) -> Outcome<(CacheKey, Arc<Output>)> {
    let content = release.key(kinds);
    let earlier = prior.installed.get(release);
    if let Some(unchanged) = earlier.filter(|earlier| earlier.content == content && release.waits_for_change)
    {
        return Ok((content, unchanged.output.clone()));
    }
    let is_upgrade = earlier.is_some() && release.chart.tells_upgrades_apart();
    let objects = release.chart.looks_up().then_some(held.key);
    let key = CacheKey::of(&(content, renderer.server.identity(), is_upgrade, objects));
    let rendering =
        async { command::run(renderer, release, earlier.is_some(), held, kinds).await.map(Arc::new) };
    Ok((content, renderer.cache.releases.get(key, rendering).await?))
}
