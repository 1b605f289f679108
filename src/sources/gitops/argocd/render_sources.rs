//! Renders the sources of several Applications side by side.

use std::path::Path;

use futures::future::join_all;
use indexmap::IndexMap;

use super::application::{Application, Source};
use super::context::Context;
use super::helm_source::HelmSource;
use super::source_files::SourceFiles;
use super::spec::{HelmOptions, SourceSpec};
use super::value_files::{ValueFiles, referenced};
use super::{directory, kustomize_source};
use crate::manifest::{FieldPath, text};
use crate::model::{Diagnostic, DocumentSet, GivenValues, Rendered};
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::helm::{ClientOnly, ReleaseBatch};
use crate::sources::kustomize::kustomization_in;

/// What an Application's sources, or an ApplicationSet's generators, gave.
#[derive(Default)]
pub(super) struct UnitOutput {
    pub set: DocumentSet,
    /// Each with the field of the Application that it is about.
    pub failures: Vec<(FieldPath, Failure)>,
    pub notes: Vec<Diagnostic>,
    pub values: Vec<GivenValues>,
}

enum Prepared {
    Done(UnitOutput),
    Helm(Box<HelmSource>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SourceType {
    Helm,
    Kustomize,
    Directory,
    Plugin,
}

/// Gives one output for each Application.
pub(super) async fn render_all(
    context: &Context<'_>,
    applications: &[(&Application, Rendered)],
) -> Vec<UnitOutput> {
    applications.iter().for_each(|(application, _)| observe_paths(context, application));
    let mut sources = Vec::new();
    for (index, (application, _)) in applications.iter().enumerate() {
        let has_objects = |source: &&Source| !source.spec.path.is_empty() || !source.spec.chart.is_empty();
        sources.extend(application.sources.iter().filter(has_objects).map(|source| (index, source)));
    }
    let preparing: Vec<_> = sources
        .iter()
        .map(|&(index, source)| prepare(context, applications[index].0, source, &applications[index].1))
        .collect();
    let mut parts = Vec::new();
    let mut helm_sources: IndexMap<_, Vec<_>> = IndexMap::new();
    for (&(index, source), prepared) in sources.iter().zip(join_all(preparing).await) {
        parts.push(match prepared {
            Ok(Prepared::Done(output)) => output,
            Ok(Prepared::Helm(helm_source)) => {
                helm_sources
                    .entry(&applications[index].1.unit.destination.remote)
                    .or_default()
                    .push((parts.len(), helm_source));
                UnitOutput::default()
            }
            Err(failure) => {
                UnitOutput { failures: vec![(field_of(source), failure)], ..UnitOutput::default() }
            }
        });
    }
    for (cluster, helm_sources) in helm_sources {
        let (releases, crds): (Vec<_>, _) = (
            helm_sources.iter().map(|(_, helm_source)| &helm_source.release).collect(),
            context.crds_on(cluster),
        );
        let (_, results) =
            ReleaseBatch::render_all(context.renderer, &releases, context.render_context(), &crds).await;
        for ((part, helm_source), result) in helm_sources.iter().zip(results) {
            let ((index, source), output) = (sources[*part], &mut parts[*part]);
            let (application, rendered) = &applications[index];
            match result {
                Ok(release) => {
                    output.notes.extend(
                        release
                            .diagnostics(context.renderer)
                            .into_iter()
                            .map(|note| note.on(field_of(source))),
                    );
                    output.values.push(helm_source.given_values(&application.document));
                    output.set.documents = helm_source.documents(release, &application.document, rendered);
                }
                Err(failure) => output.failures.push((field_of(source), helm_source.explain(failure))),
            }
        }
    }
    let mut outputs: Vec<_> = applications.iter().map(|_| UnitOutput::default()).collect();
    for ((index, _), mut part) in sources.into_iter().zip(parts) {
        outputs[index].set.append(part.set);
        outputs[index].failures.append(&mut part.failures);
        outputs[index].notes.append(&mut part.notes);
        outputs[index].values.append(&mut part.values);
    }
    outputs
}

fn field_of(source: &Source) -> FieldPath {
    source.field.key(if source.spec.chart.is_empty() { "path" } else { "chart" })
}

/// Gives the evidence for which URL is this repository, before any is opened.
fn observe_paths(context: &Context<'_>, application: &Application) {
    for Source { spec, .. } in &application.sources {
        if spec.chart.is_empty() {
            context.repositories.observe(&spec.repo_url, spec.path.trim_start_matches('/').as_ref());
        }
        let files = spec.helm.iter().flat_map(|helm| {
            helm.value_files.iter().chain(helm.file_parameters.iter().map(|file| &file.path))
        });
        for (other, path) in files.filter_map(|written| referenced(application, written)) {
            context.repositories.observe_pattern(&other.repo_url, path);
        }
    }
}

async fn prepare(
    context: &Context<'_>,
    application: &Application,
    source: &Source,
    rendered: &Rendered,
) -> RenderResult<Prepared> {
    let files = SourceFiles::open(&context.repositories, &source.spec).await?;
    let mut spec = files.with_overrides(application, source)?;
    let environment = application.build_environment(&spec);
    let mut output = UnitOutput::default();
    let chart = match (source_type(&spec, &files)?, &files) {
        (SourceType::Plugin, _) => {
            let name =
                spec.plugin.as_ref().map(|plugin| format!(" {}", text(&plugin["name"]))).unwrap_or_default();
            return Err(Failure::not_rendered(format!(
                "its source needs the config management plugin{}",
                name.trim_end()
            )));
        }
        (SourceType::Helm, SourceFiles::PackagedChart(chart)) => chart.clone(),
        (_, SourceFiles::PackagedChart(_)) => {
            return Err(Failure::not_rendered(
                "its chart is read as another type of source, which dryrun does not support",
            ));
        }
        (SourceType::Helm, SourceFiles::Folder { tree, path }) => {
            context.repositories.chart_in(tree, path).await?
        }
        (SourceType::Kustomize, SourceFiles::Folder { tree, path }) => {
            let options = spec.kustomize.unwrap_or_default();
            let (documents, note) =
                kustomize_source::build(context, (tree, path), &options, &environment, rendered).await?;
            output.set.documents = documents;
            output.notes.extend(note.map(|note| note.on(field_of(source))));
            return Ok(Prepared::Done(output));
        }
        (SourceType::Directory, SourceFiles::Folder { tree, path }) => {
            let (set, failures) = directory::read(tree, path, &spec.directory.unwrap_or_default(), rendered)?;
            let failures = failures.into_iter().map(|failure| (field_of(source), failure)).collect();
            return Ok(Prepared::Done(UnitOutput { set, failures, ..output }));
        }
    };
    let options = spec.helm.take().unwrap_or_default();
    let Context { renderer, repositories, .. } = context;
    let files = ValueFiles {
        renderer,
        repositories,
        application,
        source: &spec,
        files: &files,
        environment: &environment,
    };
    let helm_source =
        HelmSource::new(chart, &options, &files, capabilities(context, &options).await?).await?;
    Ok(Prepared::Helm(Box::new(helm_source)))
}

/// <https://github.com/argoproj/argo-cd/blob/v3.5.1/util/app/discovery/discovery.go>
fn source_type(spec: &SourceSpec, files: &SourceFiles) -> RenderResult<SourceType> {
    let keys = [
        (spec.helm.is_some(), "helm", SourceType::Helm),
        (spec.kustomize.is_some(), "kustomize", SourceType::Kustomize),
        (spec.directory.is_some(), "directory", SourceType::Directory),
        (spec.plugin.is_some(), "plugin", SourceType::Plugin),
    ];
    let given: Vec<_> = keys.into_iter().filter(|(is_given, ..)| *is_given).collect();
    Ok(match (&given[..], files) {
        ([(.., only)], _) => *only,
        ([(_, first, _), (_, second, _), ..], _) => {
            let message = format!("its source has both {first} and {second}, and may have only one type");
            return Err(Failure::broken("two-types", "", message));
        }
        ([], SourceFiles::Folder { tree, path }) if kustomization_in(tree, path).is_some() => {
            SourceType::Kustomize
        }
        ([], SourceFiles::Folder { tree, path }) if !tree.is_file(&path.join(Path::new("Chart.yaml"))) => {
            SourceType::Directory
        }
        ([], _) => SourceType::Helm,
    })
}

async fn capabilities(context: &Context<'_>, options: &HelmOptions) -> RenderResult<ClientOnly> {
    let built_in = context.built_in_capabilities().await?;
    let version = if options.kube_version.is_empty() { &built_in.kubernetes } else { &options.kube_version };
    let sees_crds = options.api_versions.is_empty();
    Ok(ClientOnly {
        // Argo CD drops a suffix such as `-eks`, which would fail a chart's constraint on the version.
        kube_version: version.split(['-', '+']).next().unwrap_or_default().to_owned(),
        api_versions: if sees_crds { built_in.api_versions } else { options.api_versions.clone() },
        sees_crds,
    })
}
