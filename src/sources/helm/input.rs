//! `--helm`: one chart as an input.

use std::path::Path;
use std::sync::Arc;

use super::chart::{Chart, ValuesFiles};
use super::documents::{CrdPolicy, Delivery};
use super::{Installed, Release, command};
use crate::manifest::{Location, Position, Redactor};
use crate::model::{
    Applier, DeployUnit, Document, DocumentSet, HelmMethod, LoadedUnit, Rendered, UnitId, UnitState,
};
use crate::sources::SourceError;
use crate::sources::inputs::HelmChart;
use crate::sources::render::{Failure, RenderContext, Renderer, Tree};

/// `beside` are the other documents of the release.
pub(in crate::sources) async fn read(
    renderer: &Renderer<'_>,
    input: &HelmChart,
    (tree, path): (&Arc<Tree>, &Path),
    prior: RenderContext<'_>,
    beside: &[Document],
    installed: &mut Installed,
) -> Result<DocumentSet, SourceError> {
    let owner = DeployUnit::alone(UnitId::Chart { release: input.release_name.clone() });
    let file = tree.name(&if tree.is_folder(path) { path.join("Chart.yaml") } else { path.to_owned() });
    let read = |path: &std::path::PathBuf| {
        std::fs::read(path).map_err(|cause| SourceError::Path { path: path.clone(), cause })
    };
    let values = input.values.iter().map(read).collect::<Result<_, _>>()?;
    let chart = match Chart::load(renderer, tree, path, ValuesFiles::default()).await {
        Ok(chart) => Arc::new(chart),
        Err(failure) => return failure.into_reading(&owner, Location::whole_file(file)),
    };
    let release = Release {
        chart,
        name: input.release_name.clone(),
        namespace: renderer.namespace.to_owned(),
        values,
        set: input.set.clone(),
        ignores_schema: false,
        waits_for_change: false,
    };
    let manifest = match super::render(renderer, &[&release], prior, beside, installed).await.swap_remove(0) {
        Ok(manifest) => manifest,
        Err(failure) => {
            let location = blamed_template(&release.chart, &failure).unwrap_or(Location::whole_file(file));
            return failure.map_broken(|why| with_names_of_values(why, input)).into_reading(&owner, location);
        }
    };
    let rendered = Rendered::new(&owner, Applier::Helm(HelmMethod::Configured), &Redactor::default());
    let crds = if manifest.is_upgrade { CrdPolicy::Skip } else { CrdPolicy::Create };
    let findings =
        manifest.diagnostics(renderer).into_iter().map(|diagnostic| diagnostic.in_file(&file)).collect();
    let documents = manifest.deliver(&Delivery { rendered, crds, file: &file });
    Ok(DocumentSet {
        documents,
        findings,
        units: vec![LoadedUnit { unit: owner, state: UnitState::Rendered }],
    })
}

/// The innermost of the user's templates that Helm names, as `CHART/PATH` or `CHART/PATH:LINE`.
fn blamed_template(chart: &Chart, failure: &Failure) -> Option<Location> {
    let Failure::Broken(complaint) = failure else { return None };
    complaint.rsplit([' ', '(', ')']).find_map(|word| {
        let mut parts = word.split_once('/')?.1.split(':');
        let file = chart.name_of(parts.next()?.as_ref())?;
        let position =
            parts.next().and_then(|line| line.parse().ok()).map(|line| Position { line, column: 1 });
        Some(Location { position, ..Location::whole_file(file) })
    })
}

/// Helm knows only the copies.
fn with_names_of_values(complaint: String, input: &HelmChart) -> String {
    input.values.iter().enumerate().fold(complaint, |complaint, (index, path)| {
        complaint.replace(&command::values_file(index), &path.to_string_lossy())
    })
}
