//! Builds overlays with the user's kustomize, in a scratch copy of the files that they name.

mod bundle;
mod fields;
mod output;
mod remote_base;

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use serde_json::Value;

use self::bundle::Stop;
pub(super) use self::bundle::{Bundle, FILE_NAMES, file_in};
pub(super) use self::output::Built;
use super::SourceError;
use super::inputs::Overlay;
use super::render::{CacheKey, Failure, Outcome, Renderer, Tree, program};
use crate::manifest::{Location, Redactor};
use crate::model::{Applier, DeployUnit, DocumentSet, LoadedUnit, Rendered, UnitId, UnitState};

/// Remote bases can name each other without end.
const MAX_REMOTES: usize = 100;

/// Which files a kustomization may name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    /// Those below its own folder, as kustomize has it.
    OwnFolder,
    /// Any of its source, as Flux has it.
    WholeSource,
}

pub(super) fn is_overlay(folder: &Path) -> bool {
    FILE_NAMES.iter().any(|name| folder.join(name).is_file())
}

/// `-k`
pub(super) async fn read(
    renderer: &Renderer<'_>,
    overlay: &Overlay,
    tree: &Arc<Tree>,
    folder: &Path,
) -> Result<DocumentSet, SourceError> {
    let owner = DeployUnit::alone(UnitId::Overlay(overlay.path.display().to_string()));
    let building = async { build(renderer, tree, folder, load(tree, folder)?, Reach::OwnFolder).await };
    match building.await {
        Ok(built) => {
            let mut rendered = Rendered::new(&owner, Applier::Configured, &Redactor::default());
            rendered.secrets.learn_copied(built.iter().filter_map(|built| built.document.object()));
            let documents =
                built.iter().map(|built| built.finish(built.document.clone(), &rendered)).collect();
            Ok(DocumentSet {
                documents,
                findings: Vec::new(),
                units: vec![LoadedUnit { unit: owner, state: UnitState::Rendered }],
            })
        }
        Err(failure) => failure.into_reading(
            &owner,
            Location::whole_file(tree.name(&file_in(tree, folder).unwrap_or(folder.into()))),
        ),
    }
}

/// The kustomization file of `folder`.
pub(super) fn load(tree: &Tree, folder: &Path) -> Outcome<Value> {
    let broken = |problem: &str| Failure::Broken(format!("{} {problem}", tree.name(folder)));
    let file = file_in(tree, folder).ok_or_else(|| broken("has no kustomization.yaml"))?;
    if FILE_NAMES.iter().filter(|name| tree.is_file(&folder.join(name))).count() > 1 {
        return Err(broken("has more than one kustomization file"));
    }
    let mapping = crate::manifest::parse_mapping(tree.read(&file)?);
    mapping.map_err(|why| Failure::Broken(format!("{}: {why}", tree.name(&file))))
}

/// Builds `folder` as if `kustomization` were its kustomization file.
pub(super) async fn build(
    renderer: &Renderer<'_>,
    tree: &Arc<Tree>,
    folder: &Path,
    kustomization: Value,
    reach: Reach,
) -> Outcome<Vec<Built>> {
    let mut remotes = HashMap::new();
    while remotes.len() < MAX_REMOTES {
        let (source, top, file, known) =
            (tree.clone(), folder.to_owned(), kustomization.clone(), remotes.clone());
        let permit = renderer.cores.acquire().await;
        let (read, bundle) = crate::blocking::run(move || Bundle::gather(source, &top, file, &known)).await;
        drop(permit);
        // Flux's whole repository is watched anyway.
        renderer.cache.note_read(read.into_iter().filter(|_| reach == Reach::OwnFolder));
        match bundle {
            Ok(bundle) => return run(renderer, bundle, reach).await,
            Err(Stop::Failed(failure)) => return Err(failure),
            Err(Stop::HelmCharts { file }) => {
                return Err(match reach {
                    Reach::WholeSource => {
                        Failure::Broken(format!("{file} has helmCharts, which Flux does not run"))
                    }
                    Reach::OwnFolder => Failure::Unavailable(format!(
                        "{file} has helmCharts; pipe `kustomize build --enable-helm` into `dryrun -`"
                    )),
                });
            }
            Err(Stop::Needs(remote)) => {
                let tree = Arc::new(remote.open(renderer).await?);
                remotes.insert(remote, tree);
            }
        }
    }
    Err(Failure::Broken(format!("it leads to more than {MAX_REMOTES} remote bases")))
}

pub(super) async fn run(renderer: &Renderer<'_>, bundle: Bundle, reach: Reach) -> Outcome<Vec<Built>> {
    let bundle = Arc::new(bundle);
    let building = async {
        let _permit = renderer.cores.acquire().await;
        let mut command = command()?;
        let scratch = renderer.folder_with(&bundle.files)?;
        if reach == Reach::WholeSource {
            command.arg("--load-restrictor=LoadRestrictionsNone");
        }
        // Remote bases are in the bundle already.
        command.arg(scratch.join(&bundle.top)).current_dir(&scratch).env("GIT_ALLOW_PROTOCOL", "none");
        let printed = program::run(command, renderer.options.timeout).await;
        let printed = printed.map_err(|failure| {
            failure.map_broken(|why| why.replace(&format!("{}/", scratch.display()), ""))
        })?;
        let bundle = bundle.clone();
        Ok(crate::blocking::run(move || output::split(&printed, &bundle)).await.into())
    };
    let key = CacheKey::of(&(&bundle.files, &bundle.top, bundle.keeps_origins, reach));
    let built = renderer.cache.builds.get(key, building).await;
    let built = built.map_err(|failure| failure.map(|why| bundle.explain(&why)))?;
    Ok(built.iter().map(|built| built.named_by(&bundle)).collect())
}

fn command() -> Outcome<Command> {
    let find = |name, verb| Some((program::find(name)?, verb));
    let found = find("kustomize", "build").or_else(|| find("kubectl", "kustomize"));
    let (program, verb) = found
        .ok_or_else(|| Failure::Fatal("building an overlay needs kustomize or kubectl on PATH".into()))?;
    let mut command = Command::new(program);
    command.arg(verb);
    Ok(command)
}
