//! Decides which sources are the user's own work tree, and so are read from `--root` instead of being fetched.

use std::path::Path;

use serde_json::{Value, json};

use super::revision::git_revision;
use crate::manifest::{Object, text};
use crate::model::{FLUX_NAMESPACE, FluxRef};
use crate::paths::normalize;
use crate::sources::fetch::RepositoryName;
use crate::sources::fs::FileTree;
use crate::sources::gitops::flux::kustomization::path_of;
use crate::sources::gitops::flux::object_index::{ObjectIndex, is_bootstrap};
use crate::sources::gitops::flux::placeholders;

pub(in crate::sources::gitops::flux) struct ThisRepository<'a> {
    pub(super) root: &'a FileTree,
    remotes: Vec<RepositoryName>,
    /// The source through which the cluster reads the entry folder.
    entry_source: FluxRef,
    /// Its `url` and `ref`, if a FluxInstance generates it.
    generated_spec: Value,
}

impl<'a> ThisRepository<'a> {
    /// `remotes` are the URLs of the git remotes of `root`.
    pub fn new(root: &'a FileTree, remotes: &[String]) -> Self {
        Self {
            root,
            remotes: remotes.iter().filter_map(|url| RepositoryName::of(url)).collect(),
            entry_source: FluxRef::new(
                &json!({"kind": "GitRepository", "name": FLUX_NAMESPACE}),
                FLUX_NAMESPACE,
            ),
            generated_spec: Value::Null,
        }
    }

    pub fn entry_source(&self) -> &FluxRef {
        &self.entry_source
    }

    /// Looks among the `objects` of the entry folder and of `--with` for the one that syncs `entry`.
    pub fn find_entry_source<'o>(
        &mut self,
        objects: impl Iterator<Item = &'o Object>,
        entry: &Path,
        object_index: &ObjectIndex,
    ) {
        let (mut sources, mut of_entry) = (Vec::new(), Vec::new());
        for object in objects {
            let namespace = object.namespace.as_deref().unwrap_or(FLUX_NAMESPACE);
            match object.group_kind().as_strs() {
                ("fluxcd.controlplane.io", "FluxInstance") => {
                    let sync = &object.value()["spec"]["sync"];
                    if sync.is_object() && normalize(path_of(sync)) == entry {
                        let name = sync["name"].as_str().unwrap_or(namespace);
                        self.entry_source =
                            FluxRef::new(&json!({"kind": sync["kind"], "name": name}), namespace);
                        self.generated_spec = json!({"url": sync["url"], "ref": {"name": sync["ref"]}});
                        return;
                    }
                }
                ("kustomize.toolkit.fluxcd.io", "Kustomization") => {
                    let spec = &object.value()["spec"];
                    let source = FluxRef::new(&spec["sourceRef"], namespace);
                    let syncs_entry = normalize(path_of(spec)) == entry && spec["kubeConfig"].is_null();
                    of_entry.extend((syncs_entry && source.kind == "GitRepository").then(|| source.clone()));
                    sources.push(source);
                }
                _ => {}
            }
        }
        if sources.iter().any(is_bootstrap) || object_index.get(&self.entry_source).is_some() {
            return;
        }
        let is_ours =
            |source: &&FluxRef| object_index.get(source).is_some_and(|entry| self.is_remote(&entry.value));
        // In a fork no URL is that of a remote, so the path must do. Any repository has the path `.`.
        let path_suffices = !entry.as_os_str().is_empty() && !self.is_any_source_a_remote(object_index);
        let by_path = of_entry.first().filter(|source| path_suffices && object_index.get(source).is_some());
        if let Some(source) = of_entry.iter().find(is_ours).or(by_path) {
            self.entry_source = source.clone();
        }
    }

    /// Whether the cluster has the source before Flux applies anything.
    pub fn is_entry_source(&self, source: &FluxRef) -> bool {
        is_bootstrap(source) || *source == self.entry_source
    }

    pub fn is(&self, source: &FluxRef, object_index: &ObjectIndex) -> bool {
        if self.is_entry_source(source) {
            return true;
        }
        let Some(object) = object_index.get(source).filter(|_| source.kind == "GitRepository") else {
            return false;
        };
        let spec = &object.value["spec"];
        let entry_spec =
            object_index.get(&self.entry_source).map_or(&self.generated_spec, |entry| &entry.value["spec"]);
        let entry_name = name_in(entry_spec).filter(|_| self.entry_source.kind == "GitRepository");
        match entry_name {
            Some(name) => {
                (self.is_remote(&object.value) || name_in(spec) == Some(name))
                    && may_be_equal(&spec["ref"], &entry_spec["ref"])
            }
            None => self.is_remote(&object.value) || self.is_upstream_of_fork(source, spec, object_index),
        }
    }

    fn is_remote(&self, source: &Value) -> bool {
        name_in(&source["spec"]).is_some_and(|name| self.remotes.contains(&name))
    }

    fn is_any_source_a_remote(&self, object_index: &ObjectIndex) -> bool {
        object_index.of_kind("GitRepository").any(|(_, source)| self.is_remote(source))
    }

    /// Unrelated repositories can share a name, so the work tree must also have a folder that is read from `source`.
    fn is_upstream_of_fork(&self, source: &FluxRef, spec: &Value, object_index: &ObjectIndex) -> bool {
        let has_folder = |user: &FluxRef, spec: &Value, key: &str| {
            let path = normalize(text(&spec[key]).trim_start_matches('/').as_ref());
            FluxRef::new(&spec["sourceRef"], &user.namespace) == *source
                && !path.as_os_str().is_empty()
                && self.root.is_folder(&path)
        };
        name_in(spec).is_some_and(|name| self.remotes.iter().any(|remote| remote.may_be_fork_of(&name)))
            && !self.is_any_source_a_remote(object_index)
            && (object_index
                .of_kind("Kustomization")
                .any(|(user, value)| has_folder(user, &value["spec"], "path"))
                || object_index
                    .of_kind("HelmRelease")
                    .any(|(user, value)| has_folder(user, &value["spec"]["chart"]["spec"], "chart")))
    }
}

fn name_in(spec: &Value) -> Option<RepositoryName> {
    RepositoryName::of(text(&spec["url"]))
}

/// Whether two `ref` fields may select the same revision. One that holds a variable may select any.
fn may_be_equal(a: &Value, b: &Value) -> bool {
    let has_variable = |text: String| placeholders::is_unknown(&text) || text.contains("${");
    git_revision(a) == git_revision(b) || has_variable(a.to_string()) || has_variable(b.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::SourceFile;
    use crate::model::{objects_of, read_documents};
    use crate::sources::fs::Naming;

    fn git(name: &str, repository: &str, reference: &str) -> String {
        format!(
            "---\n{{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {{name: {name}, namespace: flux-system}}, \
            spec: {{url: 'https://example.com/{repository}', ref: {{{reference}}}}}}}\n"
        )
    }

    fn sync(source: &str, path: &str) -> String {
        format!(
            "---\n{{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {{name: {source}, namespace: flux-system}}, \
            spec: {{path: {path}, sourceRef: {{kind: GitRepository, name: {source}}}}}}}\n"
        )
    }

    /// Whether the GitRepository `it` is the work tree, which has the folders `cluster` and `apps`.
    fn is_work_tree(remote: &str, objects: &[&str]) -> bool {
        let folder = tempfile::tempdir().unwrap();
        ["cluster", "apps"].iter().for_each(|name| std::fs::create_dir(folder.path().join(name)).unwrap());
        let root = FileTree::new(folder.path(), Naming::Local).unwrap();
        let documents = read_documents(SourceFile::decode("", objects.concat().into())).documents;
        let mut object_index = ObjectIndex::default();
        documents.iter().for_each(|document| object_index.add(document));
        let mut repository = ThisRepository::new(&root, &[format!("git@example.com:{remote}.git")]);
        repository.find_entry_source(objects_of(&documents), "cluster".as_ref(), &object_index);
        repository
            .is(&FluxRef::new(&json!({"kind": "GitRepository", "name": "it"}), FLUX_NAMESPACE), &object_index)
    }

    #[test]
    fn another_revision_than_the_entrys_is_another_tree() {
        let entry = git("flux-system", "org/fleet", "branch: main");
        for (reference, expected) in [
            ("branch: main", true),
            ("name: refs/heads/main", true),
            ("branch: next", false),
            ("tag: v1", false),
        ] {
            let source = git("it", "org/fleet", reference);
            assert_eq!(is_work_tree("org/fleet", &[&entry, &source]), expected, "{reference}");
            assert!(is_work_tree("org/fleet", &[&source]), "the entry's revision is unknown");
        }
    }

    #[test]
    fn the_upstream_is_recognised_in_a_fork() {
        let source = git("it", "org/fleet", "branch: main");
        let instance = "---\n{apiVersion: fluxcd.controlplane.io/v1, kind: FluxInstance, metadata: {name: flux, namespace: flux-system}, \
            spec: {sync: {kind: GitRepository, url: 'https://example.com/org/fleet', ref: refs/heads/main, path: cluster}}}\n";
        assert!(is_work_tree("me/renamed", &[&source, &git("flux-system", "org/fleet", "branch: main")]));
        assert!(is_work_tree("me/renamed", &[&source, instance]));
        assert!(is_work_tree("me/renamed", &[&source, &sync("it", "./cluster")]));
        assert!(is_work_tree("me/fleet", &[&source, &sync("it", "apps")]));
    }

    #[test]
    fn a_shared_name_or_path_alone_makes_no_fork() {
        let source = git("it", "org/fleet", "branch: main");
        assert!(!is_work_tree("me/fleet", &[&source, &sync("it", "elsewhere")]));
        assert!(!is_work_tree("me/other", &[&source, &sync("it", "apps")]));
        assert!(!is_work_tree("me/fleet", &[&source, &sync("it", "apps"), &git("own", "me/fleet", "")]));
        assert!(!is_work_tree("me/other", &[&source, &sync("it", "cluster"), &sync("flux-system", "apps")]));
    }
}
