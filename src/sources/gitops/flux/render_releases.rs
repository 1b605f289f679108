//! The step of the walk that renders HelmReleases.

use futures::future::join_all;
use indexmap::IndexMap;

use super::chart_placeholders::ReleaseRendering;
use super::unit::Progress;
use super::walk::Walk;
use super::{helm_release, values};
use crate::manifest::Location;
use crate::model::{Diagnostic, Document, FluxControllers, documents_on, objects_of};
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::helm::{
    InstalledReleases, Release, ReleaseBatch, RenderContext, RenderedRelease, trace_schema_error,
};

/// Renders all new HelmReleases whose source is defined, side by side.
pub(super) async fn render_pending(walk: &mut Walk<'_>, installed: &mut InstalledReleases) -> bool {
    let described = describe_pending(walk).await;
    let (mut ready, mut retriable) = (Vec::new(), Vec::new());
    for (index, release) in &described {
        match release {
            Ok(release) => ready.push((*index, release)),
            Err(failure) => walk.units[*index].state = Progress::Failed(failure.clone()),
        }
        let unit = &walk.units[*index];
        let lacks_values =
            !values::absent_sources(&unit.spec, &unit.reference.namespace, &walk.object_index).is_empty();
        if lacks_values || release.as_ref().is_ok_and(Release::uses_lookup) {
            retriable.push(*index);
        }
    }
    let mut by_cluster: IndexMap<_, Vec<_>> = IndexMap::new();
    for &(index, release) in &ready {
        let cluster = walk.units[index].deploy_unit.destination.remote.clone();
        by_cluster.entry(cluster).or_default().push((index, release));
    }
    for (cluster, ready) in by_cluster {
        render(walk, &cluster, &ready, installed).await;
    }
    // A HelmRelease that needs another's output, through `lookup` or `valuesFrom`, is retried once that one is rendered.
    if ready.iter().any(|(index, _)| matches!(walk.units[*index].state, Progress::Done)) {
        for index in retriable {
            if matches!(
                walk.units[index].state,
                Progress::Failed(Failure::Broken(_) | Failure::Unavailable(..))
            ) {
                walk.units[index].state = Progress::New;
            }
        }
    }
    !described.is_empty()
}

/// Loads the chart and the values of each pending HelmRelease. Returns them with the index of their unit.
async fn describe_pending(walk: &mut Walk<'_>) -> Vec<(usize, RenderResult<Release>)> {
    let controller =
        FluxControllers::among(objects_of(&walk.documents).chain(objects_of(walk.context.existing)));
    let mut found = Vec::new();
    for (index, unit) in
        walk.units.iter_mut().enumerate().filter(|(_, unit)| unit.is_pending() && unit.is_release())
    {
        controller.fill_defaults(&mut unit.spec);
        let namespace = &unit.reference.namespace;
        let document = &walk.documents[unit.document.unwrap_or_default()];
        unit.values_layers = values::layers(&unit.spec, namespace, &walk.object_index, document);
        match walk.sources.find_chart(&unit.spec, namespace, &walk.object_index, controller) {
            Ok(chart) => found.push((
                index,
                chart,
                values::gather(&unit.spec, namespace, &walk.object_index, &mut unit.secrets),
            )),
            Err(source) => unit.state = Progress::SourceMissing(source),
        }
    }
    let charts: Vec<_> = found.iter().map(|(_, chart, _)| walk.sources.open_chart(chart)).collect();
    let charts = join_all(charts).await;
    let described = found.into_iter().zip(charts).map(|((index, _, values), chart)| {
        (
            index,
            chart.and_then(|chart| {
                let unit = &walk.units[index];
                let mut release = helm_release::describe(unit, chart, &values?, walk.context.installed);
                release.has_tests = walk.cluster.helm_tests && helm_release::runs_tests(unit);
                Ok(release)
            }),
        )
    });
    described.collect()
}

async fn render(
    walk: &mut Walk<'_>,
    cluster: &Option<String>,
    ready: &[(usize, &Release)],
    installed: &mut InstalledReleases,
) {
    let releases: Vec<_> = ready.iter().map(|(_, release)| *release).collect();
    let [base, others] = [walk.context.base, &walk.documents].map(|all| documents_on(cluster, all));
    let context = RenderContext { base: &base, ..walk.context };
    let (batch, results) = ReleaseBatch::render_all(walk.renderer, &releases, context, &others).await;
    let mut renderings = Vec::new();
    for (&(index, release), result) in ready.iter().zip(results) {
        let unit = &walk.units[index];
        let rendering = ReleaseRendering {
            renderer: walk.renderer,
            batch: &batch,
            unit,
            document: &walk.documents[unit.document.unwrap_or_default()],
            release,
            absent_values: values::absent_sources(&unit.spec, &unit.reference.namespace, &walk.object_index),
        };
        renderings.push(finish(rendering, result));
    }
    for (&(index, release), result) in ready.iter().zip(join_all(renderings).await) {
        let unit = &walk.units[index];
        let documents = result.map(|(rendered, note, documents)| {
            let diagnostics = &mut walk.documents[unit.document.unwrap_or_default()].diagnostics;
            diagnostics.extend(rendered.diagnostics(walk.renderer).into_iter().chain(note));
            diagnostics.extend(helm_release::unversioned_change(unit, release, walk.context.installed));
            diagnostics.extend(helm_release::unchecked_tests(unit, release));
            rendered.record_in(installed);
            documents
        });
        let documents = documents
            .map_err(|failure| trace_schema_error(failure, release, &walk.units[index].values_layers));
        let unit = &mut walk.units[index];
        let file = Location::whole_file(walk.documents[unit.document.unwrap_or_default()].file());
        unit.given_values = documents.is_ok().then(|| release.given_values(&unit.values_layers, file));
        walk.finish_unit(index, documents);
    }
}

async fn finish(
    rendering: ReleaseRendering<'_>,
    result: RenderResult<RenderedRelease>,
) -> RenderResult<(RenderedRelease, Option<Diagnostic>, Vec<Document>)> {
    let (rendered, note) = match result {
        Ok(rendered) => (rendered, None),
        Err(failure) => rendering.recover(failure).await.map(|(rendered, note)| (rendered, Some(note)))?,
    };
    let documents = rendering.documents(&rendered).await?;
    Ok((rendered, note, documents))
}
