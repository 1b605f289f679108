//! From a reference to a Flux source, to its files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::artifact;
use crate::manifest::{items, text};
use crate::model::FluxRef;
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::fetch::{GitRevision, OciRevision, Registry, Remote, is_same_repository, remotes_of};
use crate::sources::fs::{FileTree, Naming};
use crate::sources::gitops::flux::inventory::Inventory;
use crate::sources::gitops::flux::inventory::is_bootstrap;
use crate::sources::gitops::flux::placeholders;
use crate::sources::helm::Chart;
use crate::sources::input::FluxCluster;
use crate::sources::once_map::{CacheKey, OnceMap};
use crate::sources::render::Renderer;

const MAX_DEPTH: usize = 8;

/// How to get the files of a source.
#[derive(Clone, Hash)]
pub(crate) enum SourceOrigin {
    ThisRepository {
        ignore: String,
    },
    Folder(PathBuf),
    Fetched {
        remote: Remote,
        ignore: String,
    },
    /// Copied together from other sources, by an ArtifactGenerator's rules or by `spec.include`.
    Composed(Vec<(SourceOrigin, Value)>),
    Failed(Failure),
}

pub(crate) struct SourceResolver<'a> {
    pub(super) renderer: &'a Renderer<'a>,
    pub(super) cluster: &'a FluxCluster,
    root: &'a FileTree,
    /// The URLs of the git remotes of `root`.
    remotes: Vec<String>,
    trees: OnceMap<Arc<FileTree>>,
    pub(super) charts: OnceMap<Arc<Chart>>,
}

/// The error is a source that no object found so far defines.
pub(super) type Found<T> = Result<T, FluxRef>;

impl<'a> SourceResolver<'a> {
    pub async fn new(
        renderer: &'a Renderer<'a>,
        cluster: &'a FluxCluster,
        root: &'a FileTree,
    ) -> RenderResult<Self> {
        let working = root.working_path(Path::new("")).unwrap_or_default();
        let remotes = remotes_of(&working, renderer.options.timeout).await?;
        Ok(Self { renderer, cluster, root, remotes, trees: OnceMap::default(), charts: OnceMap::default() })
    }

    /// The folder that `--source` gives for the source.
    pub(super) fn local_folder(&self, source: &FluxRef) -> Option<PathBuf> {
        let mut given = self.cluster.sources.iter();
        given
            .rfind(|given| {
                (&given.kind, &given.namespace, &given.name)
                    == (&source.kind, &source.namespace, &source.name)
            })
            .map(|given| given.path.clone())
    }

    pub fn find(&self, source: &FluxRef, inventory: &Inventory, depth: usize) -> Found<SourceOrigin> {
        let local_folder = self.local_folder(source);
        if depth > MAX_DEPTH {
            return Ok(SourceOrigin::Failed(Failure::broken(
                "source-cycle",
                source,
                format!("{source} is made from itself"),
            )));
        }
        if source.kind == "ExternalArtifact"
            && local_folder.is_none()
            && let Some(copies) = artifact::copies_for(source, inventory)
        {
            let parts =
                copies.into_iter().map(|(from, copy)| Ok((self.find(&from, inventory, depth + 1)?, copy)));
            return parts.collect::<Found<_>>().map(SourceOrigin::Composed);
        }
        let spec = inventory.get(source).map_or(&Value::Null, |entry| &entry.value["spec"]);
        let (url, ignore) = (text(&spec["url"]), text(&spec["ignore"]).to_owned());
        let is_ours = source.kind == "GitRepository"
            && self.remotes.iter().any(|remote| is_same_repository(remote, url));
        let fetched = |remote: RenderResult<Remote>| {
            remote.map_or_else(SourceOrigin::Failed, |remote| SourceOrigin::Fetched {
                remote,
                ignore: ignore.clone(),
            })
        };
        let origin = match (local_folder, source.kind.as_str()) {
            (Some(folder), _) => SourceOrigin::Folder(folder),
            _ if is_bootstrap(source) || is_ours => SourceOrigin::ThisRepository { ignore: ignore.clone() },
            _ if inventory.get(source).is_none() => return Err(source.clone()),
            (_, "GitRepository") if has_known_url(spec) => {
                fetched(Remote::git(url, git_revision(&spec["ref"])))
            }
            (_, "OCIRepository") if has_known_url(spec) => fetched(
                Registry::new(url, spec["insecure"] == true)
                    .map(|registry| Remote::OciArtifact(registry, oci_revision(&spec["ref"]))),
            ),
            _ => unfetchable(source),
        };
        let mut parts = vec![(origin.clone(), json!({"from": "**", "to": ""}))];
        for include in items(&spec["include"]) {
            let name = text(&include["repository"]["name"]);
            let copy = json!({"from": format!("./{}/**", text(&include["fromPath"])), "to": include["toPath"].as_str().unwrap_or(name)});
            parts.push((
                self.find(&FluxRef { name: name.into(), ..source.clone() }, inventory, depth + 1)?,
                copy,
            ));
        }
        Ok(if parts.len() == 1 { origin } else { SourceOrigin::Composed(parts) })
    }

    pub async fn open(&self, origin: &SourceOrigin) -> RenderResult<Arc<FileTree>> {
        let opening = async {
            Ok(Arc::new(match origin {
                SourceOrigin::ThisRepository { ignore } => self.root.as_flux_source(ignore),
                SourceOrigin::Folder(folder) => FileTree::new(folder, Naming::Local)?.as_flux_source(""),
                SourceOrigin::Fetched { remote, ignore } => {
                    self.renderer.fetcher.open(remote).await?.as_flux_source(ignore)
                }
                SourceOrigin::Failed(failure) => return Err(failure.clone()),
                SourceOrigin::Composed(parts) => {
                    let (mut files, mut names) = (HashMap::new(), HashMap::new());
                    for (part, copy) in parts {
                        let tree = self.open_part(part).await?;
                        for (from, to) in artifact::select(&tree, copy)? {
                            names.insert(to.clone(), tree.name(&from));
                            files.insert(to, tree.read(&from)?);
                        }
                    }
                    FileTree::new(&self.renderer.folder_with(files)?, Naming::Copies(names))?
                }
            }))
        };
        self.trees.get(CacheKey::of(origin), opening).await
    }

    fn open_part<'s>(
        &'s self,
        origin: &'s SourceOrigin,
    ) -> futures::future::BoxFuture<'s, RenderResult<Arc<FileTree>>> {
        Box::pin(self.open(origin))
    }
}

pub(super) fn has_known_url(spec: &Value) -> bool {
    !["url", "ref"].iter().any(|field| placeholders::is_unknown(&spec[field].to_string()))
}

fn unfetchable(source: &FluxRef) -> SourceOrigin {
    let FluxRef { kind, namespace, name } = source;
    SourceOrigin::Failed(Failure::source_unavailable(format!(
        "{source} cannot be fetched here; supply it with --source {kind}/{namespace}/{name}=DIR"
    )))
}

/// Flux takes the first of `commit`, `name`, `semver`, `tag` and `branch` that is set.
fn git_revision(reference: &Value) -> GitRevision {
    let named = |key, prefix| Some(GitRevision::Named(format!("{prefix}{}", field(reference, key)?)));
    let semver = || field(reference, "semver").map(GitRevision::Semver);
    let found = named("commit", "")
        .or_else(|| named("name", ""))
        .or_else(semver)
        .or_else(|| named("tag", "refs/tags/"));
    found.or_else(|| named("branch", "refs/heads/")).unwrap_or(GitRevision::Named("refs/heads/master".into()))
}

fn oci_revision(reference: &Value) -> OciRevision {
    let found = field(reference, "digest")
        .map(OciRevision::Digest)
        .or_else(|| field(reference, "semver").map(OciRevision::Semver));
    found.unwrap_or_else(|| OciRevision::Tag(field(reference, "tag").unwrap_or("latest".into())))
}

fn field(value: &Value, key: &str) -> Option<String> {
    value[key].as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}
