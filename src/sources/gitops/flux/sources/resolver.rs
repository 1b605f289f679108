//! From a reference to a Flux source, to its files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::Value;

use super::artifact::{self, CopyRule};
use super::revision::{git_revision, oci_revision};
use super::this_repository::ThisRepository;
use crate::manifest::{items, text};
use crate::model::{CacheKey, FluxRef};
use crate::sources::failure::{Failure, RenderResult};
use crate::sources::fetch::{Access, Registry, Remote, remotes_of};
use crate::sources::fs::{FileTree, Naming};
use crate::sources::gitops::flux::object_index::ObjectIndex;
use crate::sources::gitops::flux::placeholders;
use crate::sources::helm::Chart;
use crate::sources::input::FluxCluster;
use crate::sources::local_repository::LocalRepository;
use crate::sources::once_map::OnceMap;
use crate::sources::render::Renderer;

const MAX_DEPTH: usize = 8;

/// How to get the files of a source.
#[derive(Clone, Hash)]
pub(crate) enum SourceOrigin {
    ThisRepository {
        ignore: String,
    },
    Folder {
        path: PathBuf,
        ignore: String,
    },
    Fetched {
        remote: Remote,
        access: Access,
        ignore: String,
    },
    /// Copied together from other sources, by an ArtifactGenerator's rules or by `spec.include`.
    Composed(Vec<(SourceOrigin, CopyRule)>),
    Failed(Failure),
}

pub(crate) struct SourceResolver<'a> {
    pub(super) renderer: &'a Renderer<'a>,
    pub(super) cluster: &'a FluxCluster,
    pub(in crate::sources::gitops::flux) this_repository: ThisRepository<'a>,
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
        let this_repository = ThisRepository::new(root, &remotes);
        Ok(Self { renderer, cluster, this_repository, trees: OnceMap::default(), charts: OnceMap::default() })
    }

    /// The folder that `--source` gives for the source, by its name or by its URL.
    pub(super) fn local_folder(&self, source: &FluxRef, object_index: &ObjectIndex) -> Option<PathBuf> {
        let mut given = self.cluster.sources.iter();
        given
            .rfind(|given| {
                (&given.kind, &given.namespace, &given.name)
                    == (&source.kind, &source.namespace, &source.name)
            })
            .map(|given| given.path.clone())
            .or_else(|| {
                let url = url_of(&object_index.get(source)?.value["spec"]);
                Some(LocalRepository::find(&self.cluster.repositories, &url)?.path.clone())
            })
    }

    pub fn find(&self, source: &FluxRef, object_index: &ObjectIndex, depth: usize) -> Found<SourceOrigin> {
        let local_folder = self.local_folder(source, object_index);
        if depth > MAX_DEPTH {
            return Ok(SourceOrigin::Failed(Failure::broken(
                "source-cycle",
                source,
                format!("{source} is made from itself"),
            )));
        }
        if source.kind == "ExternalArtifact"
            && local_folder.is_none()
            && let Some(copies) = artifact::copies_for(source, object_index)
        {
            let copies = match copies {
                Ok(copies) => copies,
                Err(failure) => return Ok(SourceOrigin::Failed(failure)),
            };
            let parts =
                copies.into_iter().map(|(from, copy)| Ok((self.find(&from, object_index, depth + 1)?, copy)));
            return parts.collect::<Found<_>>().map(SourceOrigin::Composed);
        }
        let spec = object_index.get(source).map_or(&Value::Null, |entry| &entry.value["spec"]);
        let (url, ignore) = (text(&spec["url"]), text(&spec["ignore"]).to_owned());
        let fetched = |remote: RenderResult<Remote>| {
            remote.map_or_else(SourceOrigin::Failed, |remote| SourceOrigin::Fetched {
                remote,
                access: access_of(spec),
                ignore: ignore.clone(),
            })
        };
        let origin = match (local_folder, source.kind.as_str()) {
            (Some(path), _) => SourceOrigin::Folder { path, ignore: ignore.clone() },
            _ if self.this_repository.is(source, object_index) => {
                SourceOrigin::ThisRepository { ignore: ignore.clone() }
            }
            _ if object_index.get(source).is_none() => return Err(source.clone()),
            (_, "GitRepository") if has_known_url(spec) => {
                fetched(Remote::git(url, git_revision(&spec["ref"])))
            }
            (_, "OCIRepository") if has_known_url(spec) => fetched(
                Registry::new(url, spec["insecure"] == true)
                    .map(|registry| Remote::OciArtifact(registry, oci_revision(&spec["ref"]))),
            ),
            _ => unfetchable(source),
        };
        let mut parts = vec![(origin.clone(), CopyRule::new(source, "**", ""))];
        for include in items(&spec["include"]) {
            let name = text(&include["repository"]["name"]);
            let from = format!("./{}/**", text(&include["fromPath"]));
            let copy = CopyRule::new(source, &from, include["toPath"].as_str().unwrap_or(name));
            parts.push((
                self.find(&FluxRef { name: name.into(), ..source.clone() }, object_index, depth + 1)?,
                copy,
            ));
        }
        Ok(if parts.len() == 1 { origin } else { SourceOrigin::Composed(parts) })
    }

    /// The objects that must be on the cluster before `source` has an artifact: the source or its
    /// ArtifactGenerator, and the sources that it is made from.
    pub fn needed_for(&self, source: FluxRef, object_index: &ObjectIndex) -> Vec<FluxRef> {
        let (mut needed, mut pending) = (IndexSet::new(), vec![source]);
        while let Some(source) = pending.pop() {
            let object = artifact::generator_of(&source, object_index)
                .map_or(source, |(generator, ..)| generator.clone());
            let Some(entry) = object_index.get(&object) else { continue };
            if self.this_repository.is_entry_source(&object) || !needed.insert(object.clone()) {
                continue;
            }
            let spec = &entry.value["spec"];
            let inputs = items(&spec["sources"]).iter().chain(spec.get("sourceRef"));
            pending.extend(inputs.map(|input| FluxRef::new(input, &object.namespace)));
            let included = items(&spec["include"]).iter().map(|include| text(&include["repository"]["name"]));
            pending.extend(included.map(|name| FluxRef { name: name.into(), ..object.clone() }));
        }
        needed.into_iter().collect()
    }

    pub async fn open(&self, origin: &SourceOrigin) -> RenderResult<Arc<FileTree>> {
        let opening = async {
            Ok(Arc::new(match origin {
                SourceOrigin::ThisRepository { ignore } => self.this_repository.root.as_flux_source(ignore),
                SourceOrigin::Folder { path, ignore } => {
                    FileTree::new(path, Naming::Local)?.as_flux_source(ignore)
                }
                SourceOrigin::Fetched { remote, access, ignore } => {
                    self.renderer.fetcher.open_as(remote, *access).await?.as_flux_source(ignore)
                }
                SourceOrigin::Failed(failure) => return Err(failure.clone()),
                SourceOrigin::Composed(parts) => {
                    let (mut files, mut names) = (HashMap::new(), HashMap::new());
                    for (part, copy) in parts {
                        let tree = self.open_part(part).await?;
                        let explain = |failure| artifact::cannot_make(&copy.artifact, failure);
                        for (from, to) in artifact::select(&tree, copy).map_err(explain)? {
                            names.insert(to.clone(), tree.name(&from));
                            files.insert(to, tree.read(&from).map_err(explain)?);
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

/// A Bucket has no URL, and is written `ENDPOINT/BUCKET`.
fn url_of(spec: &Value) -> String {
    let bucket = || format!("{}/{}", text(&spec["endpoint"]), text(&spec["bucketName"]));
    spec["url"].as_str().map_or_else(bucket, str::to_owned)
}

pub(super) fn has_known_url(spec: &Value) -> bool {
    !["url", "ref"].iter().any(|field| placeholders::is_unknown(&spec[field].to_string()))
}

pub(super) fn access_of(spec: &Value) -> Access {
    let fields = ["secretRef", "certSecretRef", "proxySecretRef", "serviceAccountName"];
    let is_anonymous = fields.iter().all(|field| spec[field].is_null())
        && ["", "generic"].contains(&text(&spec["provider"]));
    if is_anonymous { Access::Anonymous } else { Access::MaybePrivate }
}

fn unfetchable(source: &FluxRef) -> SourceOrigin {
    let FluxRef { kind, namespace, name } = source;
    SourceOrigin::Failed(Failure::source_unavailable(format!(
        "{source} cannot be fetched here; supply it with --source {kind}/{namespace}/{name}=DIR"
    )))
}
