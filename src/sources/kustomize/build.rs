//! Runs `kustomize build`.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use serde_json::Value;

use super::build_files::BuildFiles;
use super::gather::{GatherError, gather};
use super::output;
use super::secrets::secrets_in;
use crate::manifest::Redactor;
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::fs::FileTree;
use crate::sources::once_map::CacheKey;
use crate::sources::program;
use crate::sources::program::ProgramError;
use crate::sources::render::{BuiltObject, Renderer};

/// Remote bases can name each other without end.
const MAX_REMOTES: usize = 100;

/// Which files a kustomization may name, as in kustomize's `--load-restrictor`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum LoadRestrictor {
    /// The files below its own folder. This is kustomize's default.
    RootOnly,
    /// Any file of its source. Flux builds in this way.
    Unrestricted,
}

/// Builds `folder` as if `kustomization` were its kustomization file, into which `secrets` may have gone.
pub(crate) async fn build(
    renderer: &Renderer<'_>,
    tree: &Arc<FileTree>,
    folder: &Path,
    kustomization: Value,
    restrictor: LoadRestrictor,
    secrets: &Redactor,
) -> RenderResult<Vec<BuiltObject>> {
    let mut remotes = HashMap::new();
    while remotes.len() < MAX_REMOTES {
        let (source, top, file, known) =
            (tree.clone(), folder.to_owned(), kustomization.clone(), remotes.clone());
        let permit = renderer.cores.acquire().await;
        let (visited, files) = crate::blocking::run(move || gather(source, &top, file, &known)).await;
        drop(permit);
        // Under `--flux`, the whole repository is watched anyway.
        renderer
            .cache
            .note_read(visited.paths.into_iter().filter(|_| restrictor == LoadRestrictor::RootOnly));
        renderer.note_rendered(visited.kustomizations);
        match files {
            Ok(files) => return build_gathered(renderer, files, restrictor, secrets).await,
            Err(GatherError::Failed(failure)) => return Err(failure),
            Err(GatherError::HelmCharts { file }) => {
                return Err(match restrictor {
                    LoadRestrictor::Unrestricted => Failure::broken(
                        "helm-charts",
                        "",
                        format!("{file} has helmCharts, which Flux does not run"),
                    ),
                    LoadRestrictor::RootOnly => Failure::not_rendered(format!(
                        "{file} has helmCharts; pipe `kustomize build --enable-helm` into `dryrun -`"
                    )),
                });
            }
            Err(GatherError::NeedsRemote(remote)) => {
                let tree = Arc::new(renderer.fetcher.open(&remote).await?);
                remotes.insert(remote, tree);
            }
        }
    }
    Err(Failure::broken(
        "too-many-remotes",
        "",
        format!("the build refers to more than {MAX_REMOTES} remote bases"),
    ))
}

pub(crate) async fn build_gathered(
    renderer: &Renderer<'_>,
    files: BuildFiles,
    restrictor: LoadRestrictor,
    secrets: &Redactor,
) -> RenderResult<Vec<BuiltObject>> {
    let files = Arc::new(files);
    let building = async {
        let _permit = renderer.cores.acquire().await;
        let mut command = command()?;
        let scratch = renderer.folder_with(&files.files)?;
        if restrictor == LoadRestrictor::Unrestricted {
            command.arg("--load-restrictor=LoadRestrictionsNone");
        }
        // The remote bases are among the files already, so kustomize has nothing to clone.
        command.arg(scratch.join(&files.top)).current_dir(&scratch).env("GIT_ALLOW_PROTOCOL", "none");
        let printed = program::run(command, renderer.options.timeout).await.map_err(|error| match error {
            ProgramError::Failed(failure) => failure,
            ProgramError::Refused(error) => {
                let mut all = secrets_in(&files);
                all.absorb(secrets);
                let paths = files.files.keys().filter(|path| path.extension().is_some());
                let paths: Vec<_> = paths.map(|path| path.display().to_string()).collect();
                // Each level of bases repeats the error of the next.
                let error = error.after_last("recursed accumulation of path ");
                error.without(&format!("{}/", scratch.display())).redact("kustomize", &all, &paths)
            }
        })?;
        let files = files.clone();
        Ok(crate::blocking::run(move || output::split(&printed, &files)).await.into())
    };
    // Builds with equal content share one result, so the user's file names are added afterwards.
    let key = CacheKey::of(&(&files.files, &files.top, files.keeps_origins, restrictor));
    let built = renderer.cache.builds.get(key, building).await;
    let built = built.map_err(|failure| failure.map(|error| files.with_user_paths(error)))?;
    let named = built.iter().map(|built| BuiltObject {
        file: files.names.get(&built.scratch_path).cloned().unwrap_or_default(),
        ..built.clone()
    });
    Ok(named.collect())
}

fn command() -> RenderResult<Command> {
    let find = |name, verb| Some((program::find(name)?, verb));
    let found = find("kustomize", "build").or_else(|| find("kubectl", "kustomize"));
    let (program, verb) = found
        .ok_or_else(|| Failure::Fatal("building an overlay needs kustomize or kubectl on PATH".into()))?;
    let mut command = Command::new(program);
    command.arg(verb);
    Ok(command)
}
