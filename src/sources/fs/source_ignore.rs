//! The files that Flux leaves out of a source: <https://fluxcd.io/flux/components/source/gitrepositories/#excluding-files>.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

const FILE_NAME: &str = ".sourceignore";

const TOOLING: &str = ".git/ .gitignore .gitmodules .gitattributes .github/ .circleci/ .travis.yml .gitlab-ci.yml \
    appveyor.yml .drone.yml cloudbuild.yaml codeship-services.yml codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml";

/// Flux leaves these out only if the source has no patterns of its own.
const MEDIA: &str = "*.jpg *.jpeg *.gif *.png *.wmv *.flv *.tar.gz *.zip";

pub(super) struct SourceIgnore {
    root: PathBuf,
    defaults: Gitignore,
    /// The patterns of the source's `spec.ignore`.
    own: Vec<Gitignore>,
    by_folder: Mutex<HashMap<PathBuf, Arc<[Gitignore]>>>,
}

impl SourceIgnore {
    pub fn new(root: &Path, own: &str) -> Self {
        let has_patterns = !own.is_empty() || root.join(FILE_NAME).is_file();
        let defaults = TOOLING.split_whitespace().chain(MEDIA.split(' ').filter(|_| !has_patterns));
        Self {
            root: root.to_owned(),
            defaults: ignore_matcher(defaults),
            own: patterns(own),
            by_folder: Mutex::default(),
        }
    }

    /// The last pattern that matches wins. Unlike in git, it can bring back a file of an excluded folder.
    pub fn hides(&self, file: &Path) -> bool {
        let verdict = |patterns: &[Gitignore], path: &Path| {
            let mut matches =
                patterns.iter().rev().map(|pattern| pattern.matched_path_or_any_parents(path, false));
            matches.find(|found| !found.is_none()).map(|found| found.is_ignore())
        };
        let in_folder = |folder| verdict(&self.in_folder(folder), file.strip_prefix(folder).ok()?);
        verdict(&self.own, file)
            .or_else(|| file.ancestors().skip(1).find_map(in_folder))
            .unwrap_or_else(|| self.defaults.matched_path_or_any_parents(file, false).is_ignore())
    }

    fn in_folder(&self, folder: &Path) -> Arc<[Gitignore]> {
        let path = self.root.join(folder).join(FILE_NAME);
        let read = || {
            let text = (path.is_file() && !path.is_symlink()).then(|| std::fs::read_to_string(&path).ok());
            patterns(&text.flatten().unwrap_or_default()).into()
        };
        let mut known = self.by_folder.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(folder.to_owned()).or_insert_with(read).clone()
    }
}

fn patterns(text: &str) -> Vec<Gitignore> {
    text.lines()
        .map(|line| ignore_matcher([line]))
        .filter(|ignore_matcher| !ignore_matcher.is_empty())
        .collect()
}

pub(crate) fn ignore_matcher<'a>(lines: impl IntoIterator<Item = &'a str>) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in lines {
        // A malformed pattern matches nothing.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
