//! Reads files, folders and standard input.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use globset::{GlobBuilder, GlobSet};
use ignore::WalkBuilder;

use super::file_cache::FileCache;
use super::helm::is_chart_folder;
use super::unused_crds::UsedGroups;
use super::{Input, SourceError, kustomize};
use crate::manifest::{Content, MAX_FILE_BYTES, SourceFile};
use crate::model::{Diagnostic, DocumentSet, Rule, SkipReason};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
pub(crate) const SKIPPED_KUSTOMIZATION: &str = "skipped a kustomization; check what it builds with -k";
const STDIN_NAME: &str = "<stdin>";

/// `--exclude`: a pattern matches the end of a path, and a folder stands for all that is in it.
#[derive(Clone)]
pub(super) struct Exclusions(GlobSet);

impl Exclusions {
    pub fn new(patterns: &[String]) -> Result<Self, globset::Error> {
        let mut set = GlobSet::builder();
        for pattern in patterns {
            let pattern = pattern.trim_start_matches("./").trim_matches('/');
            set.add(GlobBuilder::new(&format!("**/{pattern}")).literal_separator(true).build()?);
        }
        Ok(Self(set.build()?))
    }

    /// A hook names each file, even one in an excluded folder. The folders of an absolute path are not the project's.
    fn cover_named(&self, file: &Path) -> bool {
        file.ancestors()
            .take(if file.is_absolute() { 1 } else { usize::MAX })
            .any(|path| self.0.is_match(path))
    }

    pub fn matches(&self, path: &Path) -> bool {
        self.0.is_match(path)
    }
}

/// An input path, and where it is read: in place, or in a copy of an earlier commit.
#[derive(Clone)]
pub(super) struct Root {
    pub original: PathBuf,
    pub actual: PathBuf,
    /// Goes before each file's name, such as `main:`.
    pub prefix: String,
}

impl Root {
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
    used: Option<UsedGroups>,
    seen: HashSet<PathBuf>,
    reading: DocumentSet,
}

impl<'a> FileReader<'a> {
    pub fn new(exclusions: &'a Exclusions, cache: &'a FileCache) -> Self {
        Self { exclusions, cache, used: None, seen: HashSet::new(), reading: DocumentSet::default() }
    }

    /// Leaves out the CRDs of other groups.
    pub fn only_for(self, used: Option<UsedGroups>) -> Self {
        Self { used, ..self }
    }

    pub fn read(mut self, inputs: &[Input]) -> Result<DocumentSet, SourceError> {
        for input in inputs {
            match input {
                Input::Helm(_) | Input::Kustomize(_) | Input::Flux(_) => {}
                Input::Stdin => self.take(STDIN_NAME.to_owned(), Ok(io::stdin().lock()), Reached::ByName),
                Input::Path(path) => self.read_path(&Root {
                    original: path.clone(),
                    actual: path.clone(),
                    prefix: String::new(),
                })?,
            }
        }
        Ok(self.reading)
    }

    pub fn read_copies(mut self, copies: &[Root]) -> Result<DocumentSet, SourceError> {
        copies.iter().try_for_each(|copy| self.read_path(copy))?;
        Ok(self.reading)
    }

    fn read_path(&mut self, root: &Root) -> Result<(), SourceError> {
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

    fn walk(&mut self, root: &Root) {
        if is_chart_folder(&root.actual) {
            return self.skip_chart(root.name_of(&root.actual.join("Chart.yaml")));
        }
        let charts = Arc::new(Mutex::new(Vec::new()));
        let folders = Mutex::new(root.actual.canonicalize().into_iter().collect::<HashSet<_>>());
        let (exclusions, naming, found) = (self.exclusions.clone(), root.clone(), charts.clone());
        let wanted = move |entry: &ignore::DirEntry| {
            let path = entry.path();
            if exclusions.0.is_match(naming.original_of(path)) {
                return false;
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
                Ok(entry) if entry.path().is_file() && has_extension(entry.path()) => {
                    self.read_file(root, entry.path(), Reached::ByWalking)
                }
                Ok(_) => {}
                Err(error) => self.report_walk_error(root, &error),
            }
        }
        let charts = std::mem::take(&mut *charts.lock().unwrap_or_else(PoisonError::into_inner));
        charts.into_iter().for_each(|name| self.skip_chart(name));
    }

    fn report_walk_error(&mut self, root: &Root, error: &ignore::Error) {
        match error {
            ignore::Error::WithDepth { err, .. } => self.report_walk_error(root, err),
            ignore::Error::WithPath { path, err } => {
                let is_hidden = path != &root.actual
                    && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
                let matters = !is_hidden && (path.is_dir() || has_extension(path));
                if matters && !self.exclusions.0.is_match(root.original_of(path)) {
                    if let (Ok(target), "") = (path.read_link(), root.prefix.as_str()) {
                        self.cache.note_link_target(path.with_file_name("").join(target));
                    }
                    let cause = std::fs::read_dir(path)
                        .err()
                        .map_or_else(|| err.to_string(), |cause| cause.to_string());
                    self.report(Rule::Syntax, root.name_of(path), format!("cannot read it: {cause}"));
                }
            }
            // A loop leads only to files that are read anyway.
            _ => {}
        }
    }

    fn skip_chart(&mut self, name: String) {
        self.note(SkipReason::NotRendered, name, "skipped a Helm chart; check it with --helm");
    }

    fn read_file(&mut self, root: &Root, path: &Path, reached: Reached) {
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
            Err(cause) => return self.report(Rule::Syntax, name, format!("cannot read it: {cause}")),
            Ok(length) if length > MAX_FILE_BYTES => {
                let message = format!("the file is over the size limit of {} MiB", MAX_FILE_BYTES >> 20);
                return self.report(Rule::Syntax, name, message);
            }
            Ok(_) => {}
        }
        let reading = self.cache.read(SourceFile::decode(name.clone(), bytes), self.used.as_ref());
        let all = |test: fn(&Content) -> bool| {
            !reading.documents.is_empty()
                && reading.documents.iter().all(|document| test(&document.parsed.content))
        };
        if is_kustomization_name(&name) && all(is_kustomize_input) {
            self.note(SkipReason::NotRendered, name, SKIPPED_KUSTOMIZATION);
        } else if reached == Reached::ByWalking && all(|content| matches!(content, Content::OtherYaml)) {
            self.note(SkipReason::StrayFile, name, "skipped: nothing in it has a kind or an apiVersion");
        } else {
            self.reading.append(reading);
        }
    }

    fn report(&mut self, rule: Rule, name: String, message: String) {
        self.reading.findings.push(Diagnostic::new(rule, message).in_file(&name));
    }

    fn note(&mut self, reason: SkipReason, name: String, message: &str) {
        self.reading.findings.push(Diagnostic::not_checked(reason, message).in_file(&name));
    }
}

pub(super) fn has_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
}

fn is_kustomization_name(name: &str) -> bool {
    let file_name = name.rsplit(['/', ':']).next().unwrap_or(name);
    kustomize::FILE_NAMES.contains(&file_name)
}

/// A Flux Kustomization may sit in a file of the same name.
fn is_kustomize_input(content: &Content) -> bool {
    match content {
        Content::Object(object) => object.is_kustomize_input(),
        Content::OtherYaml | Content::Unreadable => true,
    }
}
