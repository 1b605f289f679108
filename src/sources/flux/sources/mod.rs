//! From a reference to a Flux source, to its files.

mod artifact;
mod charts;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::envsubst::UNKNOWN;
use super::inventory::{Inventory, Reference};
use crate::manifest::{items, sops, text};
use crate::sources::helm::Chart;
use crate::sources::inputs::FluxCluster;
use crate::sources::remote;
use crate::sources::remote::{GitRevision, OciRevision, Registry, Remote};
use crate::sources::render::{CacheKey, Failure, Naming, OnceMap, Outcome, Renderer, Tree};

const MAX_DEPTH: usize = 8;

/// How to get the files of a source.
#[derive(Clone, Hash)]
pub(super) enum Supply {
    ThisRepository {
        ignore: String,
    },
    Folder(PathBuf),
    Fetched {
        remote: Remote,
        ignore: String,
    },
    /// Copied together from other sources, by an ArtifactGenerator's rules.
    Composed(Vec<(Supply, Value)>),
    Failed(Failure),
}

pub(super) struct Sources<'a> {
    renderer: &'a Renderer<'a>,
    cluster: &'a FluxCluster,
    root: &'a Tree,
    remotes: Vec<String>,
    trees: OnceMap<Arc<Tree>>,
    charts: OnceMap<Arc<Chart>>,
}

/// The error is the source that nothing defines, so far.
pub(super) type Found<T> = Result<T, Reference>;

impl<'a> Sources<'a> {
    pub async fn new(renderer: &'a Renderer<'a>, cluster: &'a FluxCluster, root: &'a Tree) -> Self {
        let working = root.working_path(Path::new("")).unwrap_or_default();
        let remotes = remote::remotes_of(&working, renderer.options.timeout).await;
        Self { renderer, cluster, root, remotes, trees: OnceMap::default(), charts: OnceMap::default() }
    }

    fn stand_in(&self, source: &Reference) -> Option<PathBuf> {
        let mut given = self.cluster.sources.iter();
        given
            .rfind(|given| {
                (&given.kind, &given.namespace, &given.name)
                    == (&source.kind, &source.namespace, &source.name)
            })
            .map(|given| given.path.clone())
    }

    pub fn find(&self, source: &Reference, inventory: &Inventory, depth: usize) -> Found<Supply> {
        let stand_in = self.stand_in(source);
        if depth > MAX_DEPTH {
            return Ok(Supply::Failed(Failure::Broken(format!("{source} is made from itself"))));
        }
        if source.kind == "ExternalArtifact"
            && stand_in.is_none()
            && let Some(copies) = artifact::copies_for(source, inventory)
        {
            let parts =
                copies.into_iter().map(|(from, copy)| Ok((self.find(&from, inventory, depth + 1)?, copy)));
            return parts.collect::<Found<_>>().map(Supply::Composed);
        }
        let spec = inventory.get(source).map_or(&Value::Null, |entry| &entry.value["spec"]);
        let (url, ignore) = (text(&spec["url"]), text(&spec["ignore"]).to_owned());
        let is_ours = source.kind == "GitRepository"
            && self.remotes.iter().any(|remote| remote::is_same_repository(remote, url));
        let fetched = |remote: Outcome<Remote>| {
            remote.map_or_else(Supply::Failed, |remote| Supply::Fetched { remote, ignore: ignore.clone() })
        };
        let supply = match (stand_in, source.kind.as_str()) {
            (Some(folder), _) => Supply::Folder(folder),
            _ if source.is_bootstrap() || is_ours => Supply::ThisRepository { ignore: ignore.clone() },
            _ if inventory.get(source).is_none() => return Err(source.clone()),
            (_, "GitRepository") if is_known(spec) => fetched(Remote::git(url, git_revision(&spec["ref"]))),
            (_, "OCIRepository") if is_known(spec) => fetched(
                Registry::new(url, spec["insecure"] == true)
                    .map(|registry| Remote::OciArtifact(registry, oci_revision(&spec["ref"]))),
            ),
            _ => out_of_reach(source),
        };
        let mut parts = vec![(supply.clone(), json!({"from": "**", "to": ""}))];
        for include in items(&spec["include"]) {
            let name = text(&include["repository"]["name"]);
            let copy = json!({"from": format!("./{}/**", text(&include["fromPath"])), "to": include["toPath"].as_str().unwrap_or(name)});
            parts.push((
                self.find(&Reference { name: name.into(), ..source.clone() }, inventory, depth + 1)?,
                copy,
            ));
        }
        Ok(if parts.len() == 1 { supply } else { Supply::Composed(parts) })
    }

    pub async fn open(&self, supply: &Supply) -> Outcome<Arc<Tree>> {
        let opening = async {
            Ok(Arc::new(match supply {
                Supply::ThisRepository { ignore } => self.root.as_flux_source(ignore),
                Supply::Folder(folder) => Tree::new(folder, Naming::Local)?.as_flux_source(""),
                Supply::Fetched { remote, ignore } => {
                    remote.open(self.renderer).await?.as_flux_source(ignore)
                }
                Supply::Failed(failure) => return Err(failure.clone()),
                Supply::Composed(parts) => {
                    let (mut files, mut names) = (HashMap::new(), HashMap::new());
                    for (part, copy) in parts {
                        let tree = self.open_part(part).await?;
                        for (from, to) in artifact::select(&tree, copy)? {
                            names.insert(to.clone(), tree.name(&from));
                            files.insert(to, tree.read(&from)?);
                        }
                    }
                    Tree::new(&self.renderer.folder_with(files)?, Naming::Copies(names))?
                }
            }))
        };
        self.trees.get(CacheKey::of(supply), opening).await
    }

    fn open_part<'s>(&'s self, supply: &'s Supply) -> futures::future::BoxFuture<'s, Outcome<Arc<Tree>>> {
        Box::pin(self.open(supply))
    }
}

fn is_known(spec: &Value) -> bool {
    let mut fields = ["url", "ref"].iter().map(|field| spec[field].to_string());
    !fields.any(|field| field.contains(UNKNOWN) || sops::holds_ciphertext(&field))
}

fn out_of_reach(source: &Reference) -> Supply {
    let Reference { kind, namespace, name } = source;
    Supply::Failed(Failure::Unavailable(format!(
        "{source} cannot be fetched here; supply it with --source {kind}/{namespace}/{name}=DIR"
    )))
}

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
