//! Finds a rendering in the cache, or else has Helm make it.
//!
//! Which objects a chart looks up is known only once it has run. So there are two entries: one lists the lookups
//! under the key of all other inputs, and one holds the output under that key and the answers to those lookups.

use std::sync::Arc;

use super::command::{Cluster, Helm, Printed};
use super::release::Release;
use super::schema_reach::SchemaReach;
use crate::manifest::SourceFile;
use crate::model::{CacheKey, Document, read_documents};
use crate::sources::program::ProgramResult;
use crate::sources::render::{CachedRendering, HelmOutput, Lookup, Renderer, Repetition, Stability};

/// Each `repetition` is a separate run of Helm.
pub(super) async fn render(
    renderer: &Renderer<'_>,
    release: &Release,
    is_upgrade: bool,
    repetition: u8,
    cluster: Cluster<'_>,
) -> ProgramResult<Arc<HelmOutput>> {
    let helm = Helm::find(renderer).await?;
    let (in_memory, store, checks_schema) = (renderer.cache, renderer.store, release.checks_schema(renderer));
    let inputs = (release.key(&[]), is_upgrade, checks_schema, repetition, helm.key, cluster.kinds);
    let inputs = CacheKey::of(&("helm", inputs));
    let output_key = |lookups: &[Lookup]| CacheKey::of(&(inputs, cluster.objects.key(lookups)));
    let remember = async |printed: Printed, repetition: Repetition| {
        let key = output_key(&printed.lookups);
        in_memory.remember_lookups(inputs, printed.lookups.clone());
        let output = Arc::new(crate::blocking::run(move || parse(printed, is_upgrade, repetition)).await);
        in_memory.releases.set(key, output.clone());
        output
    };

    let key = in_memory.lookups_of(inputs, store).map(|lookups| output_key(&lookups));
    if let Some(output) = key.and_then(|key| in_memory.releases.peek(key)) {
        return Ok(output);
    }
    let kept = key.and_then(|key| store.get::<CachedRendering<Printed>>(key));
    if let Some(CachedRendering::Stable(printed)) = kept {
        return Ok(remember(printed, Repetition::Same).await);
    }
    let printed = helm.template(release, is_upgrade, cluster).await?;
    let mut repeated = Repetition::Unknown;
    // A schema outside the chart can change at any time.
    let reads_outside = || checks_schema && release.chart.schema_reach() != SchemaReach::Chart;
    if store.is_open() && kept.is_none() && !reads_outside() {
        let stability = release.cluster_queries().stability;
        let second = match stability {
            Stability::MayBeRandom => helm.template(release, is_upgrade, cluster).await.ok(),
            Stability::Stable | Stability::Volatile => None,
        };
        let kept = stability.keep(&printed, async { second.clone() }).await;
        store.put(output_key(&printed.lookups), &kept);
        repeated = match (kept, second) {
            (CachedRendering::Stable(_), _) => Repetition::Same,
            (CachedRendering::Unstable, Some(second)) => {
                Repetition::Different(crate::blocking::run(move || split_output(second.text)).await)
            }
            (CachedRendering::Unstable, None) => Repetition::Unknown,
        };
        store.put(inputs, &printed.lookups);
    }
    Ok(remember(printed, repeated).await)
}

fn parse(printed: Printed, is_upgrade: bool, repetition: Repetition) -> HelmOutput {
    let Printed { text, assumed_kinds, stored_bytes, lookups } = printed;
    HelmOutput { documents: split_output(text), is_upgrade, assumed_kinds, stored_bytes, lookups, repetition }
}

/// Helm names a file of `crds/` only once, above all its documents, so each document takes the last name above it.
pub(super) fn split_output(printed: String) -> Vec<Document> {
    let pairs =
        printed.lines().zip(printed.lines().skip(1)).zip(2..).filter(|((above, _), _)| *above == "---");
    let headers: Vec<_> = pairs
        .filter_map(|((_, line), number)| Some((number, line.strip_prefix("# Source: ")?.to_owned())))
        .collect();
    let mut documents = read_documents(SourceFile::decode("", printed.into())).documents;
    for document in &mut documents {
        let above = &headers[..headers.partition_point(|(number, _)| *number <= document.line())];
        document.template = above.last().map(|(_, template)| template.clone());
    }
    documents
}
