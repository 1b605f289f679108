//! Finds the fields that a chart fills with a random value or the time, by rendering it again.
//!
//! Such fields differ from the base whatever the change is, so `--diff` hides them. Those that a chart does not
//! take back from the cluster on an upgrade are facts for the rule `unstable-render`.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::cached;
use super::command::{Cluster, Helm};
use super::release::Release;
use super::rendered_release::{RenderedRelease, is_hook};
use super::responder::KnownObjects;
use crate::manifest::FieldPath;
use crate::model::{ApplyMode, CacheKey, Change, Document, ReplacedField, ReplacedOn, changes};
use crate::sources::failure::RenderResult;
use crate::sources::program::{ProgramError, ProgramResult};
use crate::sources::render::{HelmOutput, Lookup, Renderer, Repetition, Stability, UnstableFields};

/// Sets [`Document::unstable`] and [`Document::replaced`]. Helm runs only if the chart's text gives cause.
pub(super) async fn mark(
    renderer: &Renderer<'_>,
    rendered: &mut RenderedRelease,
    cluster: Cluster<'_>,
) -> RenderResult<()> {
    let (release, first) = (&rendered.installed.release, &rendered.installed.output);
    let stability = release.cluster_queries().stability;
    if stability == Stability::Stable || first.documents.is_empty() || !renderer.wants_unstable_fields() {
        return Ok(());
    }
    let is_argo_cd = release.client_only.is_some()
        || (release.controller.is_none() && renderer.apply == ApplyMode::ArgoCd);
    let on = if is_argo_cd { ReplacedOn::Comparison } else { ReplacedOn::Upgrade };
    // A chart that finds its earlier values with `lookup` renders the same twice. It may still make random values
    // on a first install, or replace them on an upgrade.
    let finds_earlier_values =
        release.uses_lookup() && rendered.is_upgrade || is_argo_cd && !first.lookups.is_empty();
    if matches!(first.repetition, Repetition::Same) && !finds_earlier_values {
        return Ok(());
    }
    let helm = Helm::find(renderer).await?;
    let rerendering = Rerendering {
        helm,
        release,
        first,
        cluster,
        stability,
        on,
        finds_earlier_values,
        lookups: BTreeSet::new(),
    };
    let found = rerendering.cached(renderer).await?;
    rendered.set_documents(found.iter(), |document, fields| {
        document.unstable.clone_from(&fields.varying);
        document.replaced =
            fields.replaced.iter().map(|path| ReplacedField { path: path.clone(), on }).collect();
    });
    Ok(())
}

/// The further renderings of one release.
struct Rerendering<'a> {
    helm: Helm<'a>,
    release: &'a Release,
    first: &'a HelmOutput,
    cluster: Cluster<'a>,
    stability: Stability,
    on: ReplacedOn,
    finds_earlier_values: bool,
    /// What those renderings have looked up so far.
    lookups: BTreeSet<Lookup>,
}

/// The changes in each document of a rendering.
type Differences = Vec<Vec<Change>>;

impl Rerendering<'_> {
    /// The paths are kept as a rendering is, under the inputs and the answers to the lookups. No value is kept.
    async fn cached(mut self, renderer: &Renderer<'_>) -> RenderResult<Arc<[UnstableFields]>> {
        let (in_memory, store, objects) = (renderer.cache, renderer.store, self.cluster.objects);
        let rendering = (self.release.key(&[]), self.cluster.kinds, self.first.is_upgrade, self.helm.key);
        let inputs = CacheKey::of(&("unstable fields", rendering, self.on, self.finds_earlier_values));
        let key = |lookups: &[Lookup]| CacheKey::of(&(inputs, objects.key(lookups)));
        let known = in_memory.lookups_of(inputs, store).and_then(|lookups| {
            let stored = || store.get::<Vec<_>>(key(&lookups)).map(Arc::from);
            Some((in_memory.unstable_fields.peek(key(&lookups)).or_else(stored)?, lookups))
        });
        let (found, lookups) = match known {
            Some(known) => known,
            None => {
                let found: Arc<[_]> = self.run().await?.into();
                let lookups = Vec::from_iter(&self.lookups | &self.first.lookups.iter().cloned().collect());
                store.put(key(&lookups), &&*found);
                store.put(inputs, &lookups);
                (found, lookups)
            }
        };
        in_memory.unstable_fields.set(key(&lookups), found.clone());
        renderer.lookups().extend(lookups.iter().cloned().map(Some));
        in_memory.remember_lookups(inputs, lookups);
        Ok(found)
    }

    async fn run(&mut self) -> RenderResult<Vec<UnstableFields>> {
        let first = self.first;
        let varying = match &first.repetition {
            Repetition::Same => Ok(self.between(&first.documents, &first.documents)),
            Repetition::Different(second) => Ok(self.between(&first.documents, second)),
            Repetition::Unknown => {
                let second = self.render(first.is_upgrade, self.cluster.objects).await;
                second.map(|second| self.between(&first.documents, &second))
            }
        };
        let varying = unless_refused(varying)?;
        let replaced = unless_refused(self.replaced(&varying).await)?;
        let fields = (0..first.documents.len()).map(|index| {
            let [varying, replaced] =
                [&varying, &replaced].map(|found| found.get(index).into_iter().flatten());
            let mut replaced: Vec<_> = replaced.map(lasting_path).collect();
            replaced.dedup();
            let varying = varying.filter(|change| is_in_both(change)).map(|change| change.path.clone());
            UnstableFields { varying: varying.collect(), replaced }
        });
        Ok(fields.collect())
    }

    async fn replaced(&mut self, varying: &Differences) -> ProgramResult<Differences> {
        let (release, first, objects) = (self.release, self.first, self.cluster.objects);
        if !self.finds_earlier_values && !self.touches_objects(varying) {
            return Ok(Differences::new());
        }
        if self.on != ReplacedOn::Upgrade {
            if !self.finds_earlier_values {
                return Ok(varying.clone());
            }
            let nothing = KnownObjects::new([&[], &[]], &[], &release.namespace);
            let (one, other) = (self.render(false, &nothing).await?, self.render(false, &nothing).await?);
            return Ok(self.between(&one, &other));
        }
        let knows_action =
            ["IsInstall", "IsUpgrade"].iter().any(|word| release.chart.templates.contains(word));
        if !knows_action && !release.uses_lookup() && first.lookups.is_empty() {
            return Ok(varying.clone());
        }
        let upgraded = self.render(true, &objects.with(self.stored(&first.documents))).await?;
        if !self.touches_objects(&self.between(&first.documents, &upgraded)) {
            return Ok(Differences::new());
        }
        // The first upgrade may change a field just once, like the checksum of a Secret that is kept from then on.
        let again = self.render(true, &objects.with(self.stored(&upgraded))).await?;
        Ok(self.between(&upgraded, &again))
    }

    async fn render(&mut self, is_upgrade: bool, objects: &KnownObjects) -> ProgramResult<Vec<Document>> {
        if self.stability == Stability::Volatile {
            // Templates mostly print whole seconds.
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
            tokio::time::sleep(Duration::from_millis(u64::from(1001 - now.subsec_millis()))).await;
        }
        let printed =
            self.helm.template(self.release, is_upgrade, Cluster { objects, ..self.cluster }).await?;
        self.lookups.extend(printed.lookups);
        Ok(crate::blocking::run(move || cached::split_output(printed.text)).await)
    }

    /// The objects that Helm leaves on the cluster.
    fn stored(&self, documents: &[Document]) -> Vec<Document> {
        let is_deleted = |document: &Document| {
            let policy = document.object().and_then(|object| object.annotation("helm.sh/hook-delete-policy"));
            is_hook(document) && policy.is_some_and(|policy| policy.contains("hook-succeeded"))
        };
        let mut stored: Vec<_> = documents.iter().filter(|document| !is_deleted(document)).cloned().collect();
        stored.iter_mut().for_each(|document| document.default_namespace(&self.release.namespace));
        stored
            .iter_mut()
            .filter(|document| !is_hook(document))
            .for_each(|document| self.release.add_ownership_metadata(document));
        stored
    }

    /// How the counterparts of each document of the first rendering differ.
    fn between(&self, old: &[Document], new: &[Document]) -> Differences {
        let pairs = counterparts(&self.first.documents, old).zip(counterparts(&self.first.documents, new));
        let compare = |(old, new): (Option<&Document>, Option<&Document>)| {
            let (old, new) = old?.object().zip(new?.object()).filter(|(old, new)| old.json != new.json)?;
            Some(changes::below(&FieldPath::default(), Some(&new.value()), Some(&old.value())))
        };
        pairs.map(|pair| compare(pair).unwrap_or_default()).collect()
    }

    fn touches_objects(&self, differences: &Differences) -> bool {
        self.first
            .documents
            .iter()
            .zip(differences)
            .any(|(document, found)| !found.is_empty() && !is_hook(document))
    }
}

/// If the chart fails when it is rendered again, nothing is known to differ.
fn unless_refused(differences: ProgramResult<Differences>) -> RenderResult<Differences> {
    match differences {
        Ok(differences) => Ok(differences),
        Err(ProgramError::Refused(_)) => Ok(Differences::new()),
        Err(ProgramError::Failed(failure)) => Err(failure),
    }
}

/// A key that only one rendering has may itself be random, so its parent stands for it.
fn lasting_path(change: &Change) -> FieldPath {
    let parent = change.path.parent().filter(|parent| !parent.is_empty());
    parent.filter(|_| !is_in_both(change)).unwrap_or_else(|| change.path.clone())
}

fn is_in_both(change: &Change) -> bool {
    change.old.is_some() && change.new.is_some()
}

/// For each of `documents`, the same document in another rendering. Names may differ, so documents are paired by
/// template, kind and order.
pub(crate) fn counterparts<'a>(
    documents: &[Document],
    others: &'a [Document],
) -> impl Iterator<Item = Option<&'a Document>> {
    let key = |document: &Document| {
        (document.template.clone(), document.object().map(|object| object.kind.clone()))
    };
    let mut unpaired = HashMap::<_, Vec<_>>::new();
    others.iter().rev().for_each(|other| unpaired.entry(key(other)).or_default().push(other));
    documents.iter().map(move |document| unpaired.get_mut(&key(document))?.pop())
}
