//! The files that Flux leaves out of a source: <https://fluxcd.io/flux/components/source/gitrepositories/#excluding-files>.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

const FILE_NAME: &str = ".sourceignore";

const GIT_FILES: &str = ".git/ .gitignore .gitmodules .gitattributes";

/// Flux leaves these out only if the source has no pattern of its own, in any folder:
/// <https://github.com/fluxcd/pkg/blob/artifact/v0.18.2/artifact/storage/archive.go> (`SourceIgnoreFilter`).
const DEFAULTS: &str = ".github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml \
    codeship-services.yml codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml \
    *.jpg *.jpeg *.gif *.png *.wmv *.flv *.tar.gz *.zip";

pub(super) struct SourceIgnore {
    root: PathBuf,
    git_files: Gitignore,
    defaults: Gitignore,
    /// The patterns of the source's `spec.ignore`.
    own: Vec<Gitignore>,
    by_folder: Mutex<HashMap<PathBuf, Arc<[Gitignore]>>>,
    has_patterns: OnceLock<bool>,
}

impl SourceIgnore {
    pub fn new(root: &Path, own: &str) -> Self {
        Self {
            root: root.to_owned(),
            git_files: ignore_matcher(GIT_FILES.split_whitespace()),
            defaults: ignore_matcher(DEFAULTS.split_whitespace()),
            own: patterns(own),
            by_folder: Mutex::default(),
            has_patterns: OnceLock::new(),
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
        let is_in = |set: &Gitignore| set.matched_path_or_any_parents(file, false).is_ignore();
        verdict(&self.own, file)
            .or_else(|| file.ancestors().skip(1).find_map(in_folder))
            .unwrap_or_else(|| is_in(&self.git_files) || (is_in(&self.defaults) && !self.has_patterns()))
    }

    /// Searches the whole source, so it is called only when a default matches. A git-ignored folder is in no commit.
    fn has_patterns(&self) -> bool {
        *self.has_patterns.get_or_init(|| {
            let mut walk = WalkBuilder::new(&self.root);
            walk.standard_filters(false).git_ignore(true).filter_entry(|entry| entry.file_name() != ".git");
            let mut folders =
                walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()));
            !self.own.is_empty()
                || folders.any(|folder| {
                    folder
                        .path()
                        .strip_prefix(&self.root)
                        .is_ok_and(|folder| !self.in_folder(folder).is_empty())
                })
        })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_pattern_drops_the_defaults_except_those_of_git() {
        let cases = [
            (".sourceignore", "# a comment\n\n", "# another", true),
            (".sourceignore", "*.md", "", false),
            ("far/away/.sourceignore", "*.md", "", false),
            (".git/.sourceignore", "*.md", "", true),
            (".sourceignore", "", "*.md", false),
        ];
        for (file, text, own, keeps_defaults) in cases {
            let root = tempfile::tempdir().unwrap();
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
            let ignore = SourceIgnore::new(root.path(), own);
            for name in ["apps/.sops.yaml", ".github/workflows/a.yaml", "logo.png"] {
                assert_eq!(ignore.hides(name.as_ref()), keeps_defaults, "{name} with {file} and {own:?}");
            }
            assert!(ignore.hides("apps/.gitignore".as_ref()) && !ignore.hides("apps/a.yaml".as_ref()));
        }
    }
}
