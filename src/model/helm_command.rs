//! What it takes to install the chart of `--helm` with the real program.

use std::fmt;
use std::path::PathBuf;

pub(crate) struct HelmCommand {
    pub program: PathBuf,
    pub is_helm3: bool,
    /// The chart, below `chart/`, and its values files.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// They name the release, its namespace and those files, and must come last.
    pub arguments: Vec<String>,
}

/// Values may be secret, so none is printed.
impl fmt::Debug for HelmCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HelmCommand").finish_non_exhaustive()
    }
}
