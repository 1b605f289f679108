//! `--helm`: one chart as an input.

use std::path::Path;
use std::sync::Arc;

use super::batch::{ReleaseBatch, RenderContext};
use super::chart::{Chart, Dependencies, ValuesFiles};
use super::command;
use super::installed::InstalledReleases;
use super::local_charts::LocalCharts;
use super::release::Release;
use super::rendered_release::DocumentOptions;
use super::schema_error::trace_schema_error;
use super::set_value::SetValue;
use crate::manifest::{Location, Position, Redactor};
use crate::model::{
    AppliedBy, ApplyMode, DeployUnit, Document, DocumentSet, Finding, HelmRunner, LoadedUnit, Rendered,
    Setter, UnitId, ValuesLayer,
};
use crate::sources::error::SourceError;
use crate::sources::failure::Failure;
use crate::sources::fs::FileTree;
use crate::sources::input::HelmChart;
use crate::sources::render::Renderer;

/// `others` are the documents that are applied along with the chart.
pub(crate) async fn load(
    renderer: &Renderer<'_>,
    input: &HelmChart,
    (tree, path): (&Arc<FileTree>, &Path),
    context: RenderContext<'_>,
    others: &[Document],
    installed: &mut InstalledReleases,
) -> Result<DocumentSet, SourceError> {
    let deploy_unit = DeployUnit::alone_in(
        UnitId::Chart { release: input.release_name.clone() },
        Some(renderer.namespace.to_owned()),
    );
    let file = tree.name(&if tree.is_folder(path) { path.join("Chart.yaml") } else { path.to_owned() });
    let read = |path: &std::path::PathBuf| {
        std::fs::read(path).map_err(|cause| SourceError::Path { path: path.clone(), cause })
    };
    let mut values = input.values.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let mut set: Vec<_> = input.set_json.iter().cloned().map(SetValue::Json).collect();
    set.extend(input.set.iter().cloned().map(SetValue::Typed));
    set.extend(input.set_string.iter().cloned().map(SetValue::String));
    for file in &input.set_file {
        set.push(SetValue::File { key: file.key.clone(), content: read(&file.path)? });
    }
    let mut names_of_values: Vec<_> = input.values.iter().map(|path| path.display().to_string()).collect();
    let dependencies =
        Dependencies::Added(LocalCharts { folders: &input.charts, repositories: &input.repositories });
    let loading = async {
        if let Some(file) = input.ci_values().map(|file| path.join(file)) {
            values.insert(0, tree.read(&file)?);
            names_of_values.insert(0, tree.name(&file));
        }
        Chart::load_with(renderer, tree, path, ValuesFiles::default(), dependencies).await
    };
    let chart = match loading.await {
        Ok(chart) => Arc::new(chart),
        Err(failure) => return failure.into_document_set(&deploy_unit, Location::whole_file(file)),
    };
    let release = Release {
        unit: Some(deploy_unit.id.clone()),
        values,
        set,
        has_tests: input.tests,
        ..Release::new(chart, &input.release_name, renderer.namespace)
    };
    let files =
        names_of_values.iter().zip(&release.values).map(|(name, bytes)| ValuesLayer::file(name, bytes));
    let set = release.set.iter().map(|value| value.layer(Setter::Option(value.option())));
    let layers: Arc<[_]> = files.chain(set).collect();
    let (_, mut results) = ReleaseBatch::render_all(renderer, &[&release], context, others).await;
    let manifest = match results.swap_remove(0) {
        Ok(manifest) => manifest,
        Err(failure) => {
            let location = blamed_template(&release.chart, &failure).unwrap_or(Location::whole_file(file));
            return trace_schema_error(failure, &release, &layers)
                .map_broken(|why| with_names_of_values(why, &names_of_values))
                .into_document_set(&deploy_unit, location);
        }
    };
    // Argo CD runs `helm template`, which knows no earlier release, and applies the output itself.
    let runner = (renderer.apply != ApplyMode::ArgoCd).then_some(HelmRunner::Cli);
    if runner.is_some() {
        manifest.record_in(installed);
    }
    let mut rendered = Rendered::new(&deploy_unit, AppliedBy::ConfiguredTool, &Redactor::default());
    let values = vec![release.given_values(&layers, Location::whole_file(&file))];
    rendered.origins.layers = layers;
    let findings = manifest
        .diagnostics(renderer)
        .into_iter()
        .map(|diagnostic| Finding { unit: Some(deploy_unit.id.clone()), ..diagnostic.in_file(&file) })
        .collect();
    let documents = manifest.into_documents(&DocumentOptions { rendered, runner, file: &file });
    let helm = match renderer.rehearses && matches!(renderer.apply, ApplyMode::Server | ApplyMode::Helm3) {
        true => command::Helm::find(renderer).await.ok().map(|helm| Arc::new(helm.command(&release))),
        false => None,
    };
    Ok(DocumentSet {
        documents,
        findings,
        units: vec![LoadedUnit { values, helm, ..LoadedUnit::rendered(deploy_unit) }],
    })
}

/// The innermost of the user's templates that Helm names, as `CHART/PATH` or `CHART/PATH:LINE`.
fn blamed_template(chart: &Chart, failure: &Failure) -> Option<Location> {
    let Failure::Broken(fault) = failure else { return None };
    fault.message.rsplit([' ', '(', ')']).find_map(|word| {
        let mut parts = word.split_once('/')?.1.split(':');
        let file = chart.name_of(parts.next()?.as_ref())?;
        let position =
            parts.next().and_then(|line| line.parse().ok()).map(|line| Position { line, column: 1 });
        Some(Location { position, ..Location::whole_file(file) })
    })
}

/// Replaces the names of the scratch copies in Helm's error with those of the user's values files.
fn with_names_of_values(error: &str, names: &[String]) -> String {
    names
        .iter()
        .enumerate()
        .fold(error.to_owned(), |error, (index, name)| error.replace(&command::values_file(index), name))
}
