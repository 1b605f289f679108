//! All the files that one build reads, gathered so that kustomize needs no others and no network.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::fields::Target;
use super::{fields, remote_base};
use crate::manifest::{Redactor, SourceFile, items, parse_values, to_yaml};
use crate::model::{objects_of, read_documents};
use crate::paths::{normalize, relative};
use crate::sources::remote::Remote;
use crate::sources::render::{CacheKey, Failure, Tree};

pub(in crate::sources) const FILE_NAMES: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];

const MAX_DEPTH: usize = 64;

pub(in crate::sources) fn file_in(tree: &Tree, folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|file| tree.is_file(file))
}

#[derive(Default)]
pub(crate) struct Bundle {
    pub(super) files: BTreeMap<PathBuf, Vec<u8>>,
    /// What findings call each file.
    pub(super) names: HashMap<PathBuf, String>,
    /// The folder to build.
    pub(super) top: PathBuf,
    /// The user asked for origin annotations too.
    pub(super) keeps_origins: bool,
    /// The inputs of Secret generators.
    secrets: Redactor,
}

pub(super) enum Stop {
    Needs(Remote),
    HelmCharts { file: String },
    Failed(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl Bundle {
    /// A kustomization over files that exist only in memory, each of which is called by its path.
    pub fn of(mut kustomization: Value, files: Vec<(String, Vec<u8>)>) -> Self {
        let mut bundle = Self::default();
        kustomization["resources"] = files.iter().map(|(name, _)| name.as_str()).collect();
        bundle.ask_for_origins(&mut kustomization);
        for (name, bytes) in files.into_iter().chain([(FILE_NAMES[0].into(), to_yaml(&kustomization).into())])
        {
            bundle.add(name.as_str().into(), name, bytes);
        }
        bundle
    }

    /// Also returns the user's own paths that it led to, whether or not they could be read.
    pub(super) fn gather(
        tree: Arc<Tree>,
        folder: &Path,
        mut kustomization: Value,
        remotes: &HashMap<Remote, Arc<Tree>>,
    ) -> (Vec<PathBuf>, Result<Self, Stop>) {
        let top = Folder { tree, mount: "source".into(), path: folder.to_owned(), depth: 0 };
        let mut bundle = Self { top: top.place(), ..Self::default() };
        bundle.ask_for_origins(&mut kustomization);
        let mut gatherer = Gatherer { bundle, remotes, seen: HashSet::new(), read: Vec::new() };
        let gathered = gatherer.add_kustomization(&top, kustomization, Target::Resource);
        (gatherer.read, gathered.map(|()| gatherer.bundle))
    }

    fn ask_for_origins(&mut self, kustomization: &mut Value) {
        let mut wanted = items(&kustomization["buildMetadata"]).to_vec();
        self.keeps_origins = wanted.contains(&"originAnnotations".into());
        wanted.extend((!self.keeps_origins).then(|| "originAnnotations".into()));
        kustomization["buildMetadata"] = wanted.into();
    }

    fn add(&mut self, place: PathBuf, name: String, bytes: Vec<u8>) {
        self.names.insert(place.clone(), name);
        self.files.insert(place, bytes);
    }

    /// kustomize's complaint, with the user's paths and without Secret values.
    pub(super) fn explain(&self, complaint: &str) -> String {
        let mut secrets = self.secrets.clone();
        for bytes in self.files.values() {
            secrets.learn_secrets_in(objects_of(
                &read_documents(SourceFile::decode("", bytes.clone())).documents,
            ));
        }
        // Each level of nesting repeats the failure of the next.
        let mut text =
            complaint.rsplit("recursed accumulation of path ").next().unwrap_or(complaint).to_owned();
        let mut names: Vec<_> = self.names.iter().collect();
        names.sort_by_key(|(place, _)| std::cmp::Reverse(place.as_os_str().len()));
        for (place, name) in names {
            text = text.replace(&*place.to_string_lossy(), name);
        }
        // An unquoted password may start with `*`, and its file cannot be read to tell.
        for anchor in text.split("unknown anchor '").skip(1).filter_map(|rest| rest.split('\'').next()) {
            secrets.learn(anchor);
        }
        secrets.redact(&text.replace("'source/", "'"))
    }
}

/// A folder with a kustomization.
#[derive(Clone)]
struct Folder {
    tree: Arc<Tree>,
    /// Where its tree is in the bundle.
    mount: PathBuf,
    path: PathBuf,
    depth: usize,
}

impl Folder {
    fn place(&self) -> PathBuf {
        self.mount.join(&self.path)
    }
}

struct Gatherer<'a> {
    bundle: Bundle,
    remotes: &'a HashMap<Remote, Arc<Tree>>,
    seen: HashSet<(PathBuf, Target)>,
    read: Vec<PathBuf>,
}

impl Gatherer<'_> {
    /// The file is written out again, so that kustomize sees exactly what was checked.
    fn add_kustomization(
        &mut self,
        folder: &Folder,
        mut kustomization: Value,
        holds: Target,
    ) -> Result<(), Stop> {
        self.seen.insert((folder.place(), holds));
        let name = folder.tree.name(&file_in(&folder.tree, &folder.path).unwrap_or(folder.path.clone()));
        let refuse = |problem: &str| Err(Failure::Broken(format!("{name}: {problem}")).into());
        let has = |key| {
            kustomization.as_object().is_some_and(|map| map.keys().any(|ours| fields::is_key(ours, key)))
        };
        if folder.depth > MAX_DEPTH {
            return refuse("its bases are nested too deeply");
        } else if has("helmcharts") || has("helmchartinflationgenerator") {
            return Err(Stop::HelmCharts { file: name });
        } else if holds == Target::Plugin && fields::REWRITING.into_iter().any(has) {
            return refuse("patching the configuration of a generator or transformer is not supported");
        }
        for literal in fields::strings_at(&mut kustomization, "secretgenerator.literals") {
            self.bundle.secrets.learn_assignments(literal);
        }
        for &(field, target) in fields::OF_KUSTOMIZATION {
            let target = if target == Target::Resource { holds } else { target };
            for reference in fields::strings_at(&mut kustomization, field) {
                self.follow(folder, reference, target).map_err(|stop| match stop {
                    Stop::Failed(Failure::Broken(why)) if !why.contains(" (named in ") => {
                        Failure::Broken(format!("{why} (named in {name})")).into()
                    }
                    other => other,
                })?;
                let file = normalize(&folder.place().join(reference.rsplit('=').next().unwrap_or_default()));
                if let Some(bytes) = self.bundle.files.get(&file).filter(|_| field.starts_with("secret")) {
                    self.bundle.secrets.learn_assignments(&String::from_utf8_lossy(bytes));
                }
            }
        }
        self.bundle.add(folder.place().join(FILE_NAMES[0]), name, to_yaml(&kustomization).into());
        Ok(())
    }

    /// Adds what `reference` names, and makes it name the copy.
    fn follow(&mut self, from: &Folder, reference: &mut String, target: Target) -> Result<(), Stop> {
        if matches!(target, Target::Patch | Target::Plugin)
            && let Ok(values) = parse_values(reference.clone().into())
            && values.first().is_some_and(Value::is_object)
        {
            // With the line break, it names no file even if kustomize cannot read it as an object.
            *reference = match target {
                Target::Plugin => self.follow_plugins(from, values)?,
                _ => format!("{reference}\n"),
            };
            return Ok(());
        }
        let key = reference.find('=').filter(|_| target == Target::KeyedFile).map_or(0, |at| at + 1);
        let (key, written) = reference.split_at(key);
        let local = from.path.join(written);
        let remote = if from.tree.resolve(&local).is_ok() { None } else { remote_base::parse(written)? };
        let place = match remote {
            None => {
                let watched = from.tree.working_path(&normalize(&local));
                self.read.extend(
                    watched.filter(|_| normalize(&from.place().join(written)).starts_with(&from.mount)),
                );
                self.add(from, Folder { path: local, ..from.clone() }, target)?
            }
            Some((remote, path)) => {
                let tree = self.remotes.get(&remote).ok_or_else(|| Stop::Needs(remote.clone()))?.clone();
                // Below the folder, since kustomize may refuse a file from anywhere else.
                let parent = if tree.is_folder(&path) { PathBuf::new() } else { from.place() };
                let mount = parent.join(format!("remote-{}", CacheKey::of(&remote).hex()));
                self.add(from, Folder { tree, mount, path, depth: from.depth }, target)?
            }
        };
        *reference = format!("{key}./{}", relative(&from.place(), &place).display());
        Ok(())
    }

    /// Returns its place in the bundle.
    fn add(&mut self, from: &Folder, found: Folder, target: Target) -> Result<PathBuf, Stop> {
        let tree = &found.tree;
        let real = tree.resolve(&found.path)?;
        if tree.is_folder(&real) && matches!(target, Target::Resource | Target::Plugin) {
            let folder = Folder { path: real, depth: from.depth + 1, ..found.clone() };
            if !self.seen.contains(&(folder.place(), target)) {
                self.add_kustomization(&folder, super::load(tree, &folder.path)?, target)?;
            }
            return Ok(folder.place());
        }
        let mut bytes = tree.read(&real)?;
        if target == Target::Plugin {
            let values =
                parse_values(bytes).map_err(|why| Failure::Broken(format!("{}: {why}", tree.name(&real))))?;
            bytes = self.follow_plugins(from, values)?.into();
        }
        // A link keeps its own name, which a generator takes for the key.
        let written = normalize(&found.path);
        let name = written.file_name().unwrap_or_default();
        let mut place = found.mount.join(tree.resolve(written.parent().unwrap_or(&written))?).join(name);
        // No copy may take the place of a file that has been checked, or be taken for one.
        if target == Target::Plugin || FILE_NAMES.iter().any(|known| name == *known) {
            place = from.place().join(format!("copy-{}", CacheKey::of(&bytes).hex())).join(name);
        }
        if self.bundle.files.get(&place).is_some_and(|known| *known != bytes) {
            return Err(Failure::Broken(format!("{} has a reserved name", tree.name(&real))).into());
        }
        self.bundle.add(place.clone(), tree.name(&real), bytes);
        Ok(place)
    }

    fn follow_plugins(&mut self, from: &Folder, mut plugins: Vec<Value>) -> Result<String, Stop> {
        let mut written = Vec::new();
        while let Some(mut plugin) = plugins.pop() {
            if let Some(Value::Array(items)) = plugin.get_mut("items").map(Value::take) {
                plugins.extend(items);
                continue;
            }
            for &(field, target) in fields::OF_PLUGIN {
                for reference in fields::strings_at(&mut plugin, field) {
                    self.follow(from, reference, target)?;
                }
            }
            written.insert(0, to_yaml(&plugin));
        }
        Ok(written.join("---\n"))
    }
}
