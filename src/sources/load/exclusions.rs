//! `--exclude`.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};

/// A pattern matches the end of a path, and a matching folder excludes all that is in it.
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

    pub fn matches(&self, path: &Path) -> bool {
        self.0.is_match(path)
    }

    /// For a file on the command line. A pre-commit hook names each changed file, even in an excluded folder.
    /// The folders of an absolute path are not compared, since most lie outside the project.
    pub fn cover_named(&self, file: &Path) -> bool {
        file.ancestors().take(if file.is_absolute() { 1 } else { usize::MAX }).any(|path| self.matches(path))
    }

    /// For the source file of a rendered document. As when a folder is walked, the folder that the user named
    /// as `input` and those above it exclude nothing.
    pub fn cover_rendered(&self, file: &Path, input: &Path) -> bool {
        self.matches(file)
            || file
                .ancestors()
                .take_while(|folder| !input.starts_with(folder))
                .any(|folder| self.matches(folder))
    }
}
