//! A pair of charts, and its files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::objects::{Content, Kind, NAMESPACE, Subject};
use crate::manifest::{ObjectId, to_yaml};

/// One release: the cluster before it, the chart that is installed, and the chart that it is upgraded to.
pub(super) struct Pair {
    pub seed: u64,
    pub release: String,
    /// A Namespace or CRD comes before the objects that need it.
    pub histories: Vec<History>,
}

/// The versions of one object.
pub(super) struct History {
    pub subject: Subject,
    pub cluster: Option<Owner>,
    /// A chart can have an object any number of times.
    pub base: Vec<Entry>,
    pub new: Vec<Entry>,
}

/// What the metadata of an object that is on the cluster beforehand says.
#[derive(Debug, Clone, Copy)]
pub(super) enum Owner {
    Nobody,
    ThisRelease,
    OtherRelease,
    /// A release of the same name in another namespace.
    OtherNamespace,
    /// The annotations name this release, but the `managed-by` label is missing.
    Unlabelled,
}

/// An object as a chart has it.
#[derive(Debug, Clone)]
pub(super) struct Entry {
    pub placement: Placement,
    pub content: Content,
    pub is_kept: bool,
    pub has_generated_name: bool,
    /// Entries with the same number share a template.
    pub file: u8,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Placement {
    Template,
    Hook { events: &'static str, weight: i8, delete_policies: Vec<&'static str> },
    CrdsFolder,
}

impl Pair {
    pub fn cluster_objects(&self) -> impl Iterator<Item = (&Subject, Value)> {
        self.histories
            .iter()
            .filter_map(|history| Some((&history.subject, owned(&history.subject, history.cluster?))))
    }

    /// The object that another of the pair cannot do without.
    pub fn dependency(&self) -> Option<ObjectId> {
        let [first, second, ..] = &self.histories[..] else { return None };
        let user = &second.subject;
        let depends = user.needs.is_some() || user.kind == Kind::Widget || user.namespace != NAMESPACE;
        first.subject.reference().id().filter(|_| depends)
    }

    /// The text of each file below `base/`, `new/` and `cluster/`.
    pub fn files(&self) -> BTreeMap<String, String> {
        let mut files = BTreeMap::<String, String>::new();
        let mut add = |path, object: &Value| {
            files.entry(path).or_default().push_str(&format!("---\n{}\n", to_yaml(object).trim_end()))
        };
        self.cluster_objects().for_each(|(_, object)| add("cluster/objects.yaml".to_owned(), &object));
        for History { subject, base, new, .. } in &self.histories {
            for (chart, entries) in [("base", base), ("new", new)] {
                for entry in entries {
                    let folder = if entry.placement == Placement::CrdsFolder { "crds" } else { "templates" };
                    add(format!("{chart}/{folder}/{}.yaml", entry.file), &entry.manifest(subject));
                }
            }
        }
        for (chart, version) in [("base", 1), ("new", 2)] {
            files.insert(
                format!("{chart}/Chart.yaml"),
                format!("apiVersion: v2\nname: {}\nversion: {version}.0.0\n", self.release),
            );
        }
        files
    }

    pub fn folder(&self, root: &Path) -> PathBuf {
        root.join(&self.release)
    }

    pub fn write(&self, root: &Path) {
        let _ = std::fs::remove_dir_all(self.folder(root));
        for (path, text) in self.files() {
            let path = self.folder(root).join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
    }
}

impl Entry {
    fn manifest(&self, subject: &Subject) -> Value {
        let mut object = subject.manifest(self.content);
        let metadata = &mut object["metadata"];
        if self.has_generated_name {
            metadata.as_object_mut().unwrap().shift_remove("name");
            metadata["generateName"] = json!(format!("{}-", subject.name));
        }
        let mut annotate = |name: &str, value: &str| metadata["annotations"][name] = json!(value);
        if self.is_kept {
            annotate("helm.sh/resource-policy", "keep");
        }
        if let Placement::Hook { events, weight, delete_policies } = &self.placement {
            annotate("helm.sh/hook", events);
            if *weight != 0 {
                annotate("helm.sh/hook-weight", &weight.to_string());
            }
            if !delete_policies.is_empty() {
                annotate("helm.sh/hook-delete-policy", &delete_policies.join(","));
            }
        }
        object
    }
}

fn owned(subject: &Subject, owner: Owner) -> Value {
    let mut object = subject.manifest(Content::default());
    let (release, namespace) = match owner {
        Owner::Nobody => return object,
        Owner::ThisRelease | Owner::Unlabelled => (subject.release.as_str(), NAMESPACE),
        Owner::OtherRelease => ("other", NAMESPACE),
        Owner::OtherNamespace => (subject.release.as_str(), "other"),
    };
    object["metadata"]["annotations"] =
        json!({"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": namespace});
    if !matches!(owner, Owner::Unlabelled) {
        object["metadata"]["labels"]["app.kubernetes.io/managed-by"] = json!("Helm");
    }
    object
}
