//! Reads files, folders and standard input.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use ignore::WalkBuilder;

use super::exclusions::Exclusions;
use super::file_cache::FileCache;
use super::unused_crds::CrdReading;
use crate::manifest::{MAX_FILE_BYTES, SourceFile, parse_values};
use crate::model::{Diagnostic, DocumentSet, Finding, Rule, SkipReason};
use crate::sources::error::SourceError;
use crate::sources::fs::{has_manifest_extension, resembles_manifest, stray_files};
use crate::sources::helm::is_chart_folder;
use crate::sources::input::Input;
use crate::sources::kustomize::KUSTOMIZATION_FILES;

const SKIPPED_KUSTOMIZATION: &str = "skipped a kustomization; check what it builds with -k";
const SKIPPED_CHART: &str = "skipped a Helm chart; check it with --helm";
const STDIN_NAME: &str = "<stdin>";

/// A path of the command line, and where its files are: in place, or in the checkout of an earlier commit.
#[derive(Clone)]
struct InputPath {
    original: PathBuf,
    actual: PathBuf,
    /// The text before each file's name in findings, such as `main:`.
    prefix: String,
}

impl InputPath {
    fn original_of(&self, path: &Path) -> PathBuf {
        match path.strip_prefix(&self.actual) {
            Ok(below) if below.as_os_str().is_empty() => self.original.clone(),
            Ok(below) => self.original.join(below),
            Err(_) => path.to_owned(),
        }
    }

    fn name_of(&self, path: &Path) -> String {
        let original = self.original_of(path);
        format!("{}{}", self.prefix, original.strip_prefix(".").unwrap_or(&original).display())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Reached {
    ByName,
    ByWalking,
}

pub(super) struct FileReader<'a> {
    exclusions: &'a Exclusions,
    cache: &'a FileCache,
    crds: CrdReading,
    /// The real paths of the inputs.
    named: HashSet<PathBuf>,
    /// The real paths of the files that have been read.
    seen: HashSet<PathBuf>,
    loaded: DocumentSet,
}

impl<'a> FileReader<'a> {
    pub fn new(exclusions: &'a Exclusions, cache: &'a FileCache) -> Self {
        Self {
            exclusions,
            cache,
            crds: CrdReading::Whole,
            named: HashSet::new(),
            seen: HashSet::new(),
            loaded: DocumentSet::default(),
        }
    }

    pub fn with_crds(self, crds: CrdReading) -> Self {
        Self { crds, ..self }
    }

    pub fn read(mut self, inputs: &[Input]) -> Result<DocumentSet, SourceError> {
        self.named.extend(inputs.iter().flat_map(Input::paths).filter_map(|path| path.canonicalize().ok()));
        for input in inputs {
            match input {
                Input::Helm(_) | Input::Kustomize(_) | Input::Flux(_) | Input::ArgoCd(_) => {}
                Input::Stdin => self.take(STDIN_NAME.to_owned(), Ok(io::stdin().lock()), Reached::ByName),
                Input::Path(path) => self.read_path(&InputPath {
                    original: path.clone(),
                    actual: path.clone(),
                    prefix: String::new(),
                })?,
            }
        }
        Ok(self.loaded)
    }

    /// Reads each path from its copy in the checkout of `reference`, if the commit has it.
    pub fn read_at_revision<'p>(
        mut self,
        reference: &str,
        copies: impl Iterator<Item = (&'p Path, PathBuf)>,
    ) -> Result<DocumentSet, SourceError> {
        for (original, actual) in copies.filter(|(_, copy)| copy.exists()) {
            self.read_path(&InputPath {
                original: original.to_owned(),
                actual,
                prefix: format!("{reference}:"),
            })?;
        }
        Ok(self.loaded)
    }

    fn read_path(&mut self, root: &InputPath) -> Result<(), SourceError> {
        let metadata = root
            .actual
            .metadata()
            .map_err(|cause| SourceError::Path { path: root.original.clone(), cause })?;
        if metadata.is_dir() {
            self.walk(root);
        } else if !self.exclusions.cover_named(&root.original) {
            self.read_file(root, &root.actual, Reached::ByName);
        }
        Ok(())
    }

    fn walk(&mut self, root: &InputPath) {
        if is_chart_folder(&root.actual) {
            return self.skip_chart(root.name_of(&root.actual.join("Chart.yaml")));
        }
        let charts = Arc::new(Mutex::new(Vec::new()));
        let folders = Mutex::new(root.actual.canonicalize().into_iter().collect::<HashSet<_>>());
        let (exclusions, naming, found) = (self.exclusions.clone(), root.clone(), charts.clone());
        let cache = self.cache.clone();
        let wanted = move |entry: &ignore::DirEntry| {
            let path = entry.path();
            if exclusions.matches(&naming.original_of(path)) {
                return false;
            }
            // `--watch` must see the files that are later added to a linked folder.
            if entry.path_is_symlink() && naming.prefix.is_empty() && path.is_dir() {
                path.canonicalize().into_iter().for_each(|real| cache.note_link_target(real));
            }
            if is_chart_folder(path) {
                found
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push(naming.name_of(&path.join("Chart.yaml")));
                return false;
            }
            // Links can reach one folder by exponentially many routes without ever looping.
            let is_new = |real| folders.lock().unwrap_or_else(PoisonError::into_inner).insert(real);
            !path.is_dir() || path.canonicalize().map_or(true, is_new)
        };
        let mut walk = WalkBuilder::new(&root.actual);
        // Ignore files are not honoured, because rendered output is usually git-ignored.
        walk.standard_filters(false)
            .hidden(true)
            .follow_links(true)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(wanted);
        for entry in walk.build() {
            match entry {
                Ok(entry) if !entry.path().is_dir() => self.visit_file(root, entry.path()),
                Ok(_) => {}
                Err(error) => self.report_walk_error(root, &error),
            }
        }
        let charts = std::mem::take(&mut *charts.lock().unwrap_or_else(PoisonError::into_inner));
        charts.into_iter().for_each(|name| self.skip_chart(name));
    }

    fn visit_file(&mut self, root: &InputPath, path: &Path) {
        let stray = if resembles_manifest(path) {
            stray_files::WRONG_EXTENSION
        } else if !is_reported(path) {
            return;
        } else if path.is_file() {
            return self.read_file(root, path, Reached::ByWalking);
        } else {
            "skipped: it is not a regular file"
        };
        // The same file may also be named on the command line, and is then read.
        if !path.canonicalize().is_ok_and(|real| self.named.contains(&real)) {
            self.note(SkipReason::StrayFile, root.name_of(path), stray);
        }
    }

    fn report_walk_error(&mut self, root: &InputPath, error: &ignore::Error) {
        match error {
            ignore::Error::WithDepth { err, .. } => self.report_walk_error(root, err),
            ignore::Error::WithPath { path, err } => {
                let is_hidden = path != &root.actual
                    && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
                if is_hidden || self.exclusions.matches(&root.original_of(path)) {
                    return;
                }
                // The target of a dangling link may appear during `--watch`.
                if let (Ok(target), "") = (path.read_link(), root.prefix.as_str()) {
                    self.cache.note_link_target(path.with_file_name("").join(target));
                }
                if path.is_dir() || has_manifest_extension(path) {
                    let cause = std::fs::read_dir(path)
                        .err()
                        .map_or_else(|| err.to_string(), |cause| cause.to_string());
                    self.report(root.name_of(path), format!("cannot read it: {cause}"));
                }
            }
            // A loop of links leads only to files that are read anyway.
            _ => {}
        }
    }

    fn skip_chart(&mut self, name: String) {
        self.note(SkipReason::NotRendered, name, SKIPPED_CHART);
    }

    fn read_file(&mut self, root: &InputPath, path: &Path, reached: Reached) {
        if let Ok(real) = path.canonicalize() {
            let is_inside = || root.actual.canonicalize().is_ok_and(|root| real.starts_with(root));
            if root.prefix.is_empty() && !is_inside() {
                self.cache.note_link_target(real.clone());
            }
            if !self.seen.insert(real) {
                return;
            }
        }
        self.take(root.name_of(path), File::open(path), reached);
    }

    fn take(&mut self, name: String, source: io::Result<impl Read>, reached: Reached) {
        let mut bytes = Vec::new();
        match source.and_then(|source| source.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)) {
            Err(cause) => return self.report(name, format!("cannot read it: {cause}")),
            Ok(length) if length > MAX_FILE_BYTES => {
                let message = format!("the file is over the size limit of {} MiB", MAX_FILE_BYTES >> 20);
                return self.report(name, message);
            }
            Ok(_) => {}
        }
        if is_kustomization_name(&name) && is_kustomize_input(&bytes) {
            return self.note(SkipReason::NotRendered, name, SKIPPED_KUSTOMIZATION);
        }
        let set = self.cache.read(SourceFile::decode(name.clone(), bytes), &self.crds);
        if reached == Reached::ByWalking && stray_files::are_all_other_yaml(&set.documents) {
            self.note(SkipReason::StrayFile, name, stray_files::NO_OBJECTS);
        } else {
            self.loaded.append(set);
        }
    }

    fn report(&mut self, name: String, message: String) {
        self.loaded.findings.push(Diagnostic::new(Rule::Syntax, message).in_file(&name));
    }

    fn note(&mut self, reason: SkipReason, name: String, message: &str) {
        let note = match reason {
            SkipReason::NotRendered => unrendered_file_note(message),
            _ => Diagnostic::not_checked(reason, message),
        };
        self.loaded.findings.push(note.in_file(&name));
    }
}

fn unrendered_file_note(message: &str) -> Diagnostic {
    Diagnostic::not_checked(SkipReason::NotRendered, message).about(&"plain-path")
}

/// Whether it is the note on a chart or a kustomization that was met under a plain path.
pub(super) fn is_note_on_unrendered_file(finding: &Finding) -> bool {
    finding.identity == unrendered_file_note("").identity
}

/// Whether a file in a folder is read, or gets a note.
pub(super) fn is_reported(path: &Path) -> bool {
    has_manifest_extension(path) || resembles_manifest(path) || is_kustomization_name(&path.to_string_lossy())
}

fn is_kustomization_name(name: &str) -> bool {
    let file_name = name.rsplit(['/', ':']).next().unwrap_or(name);
    KUSTOMIZATION_FILES.contains(&file_name)
}

/// A file of that name may instead hold a Flux Kustomization, or a syntax error. Both are checked.
fn is_kustomize_input(bytes: &[u8]) -> bool {
    let is_for_kustomize = |document: &serde_json::Value| match document["apiVersion"].as_str() {
        Some(api_version) => api_version.starts_with("kustomize.config.k8s.io/"),
        None => document.is_object() && document["spec"].is_null(),
    };
    parse_values(bytes.to_vec()).is_ok_and(|all| !all.is_empty() && all.iter().all(is_for_kustomize))
}
