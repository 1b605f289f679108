//! Keeps renderings between the runs of `--watch` and between Kubernetes versions.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::output::{BuiltObject, HelmOutput};
use crate::sources::once_map::OnceMap;

/// Renderings by the digest of their inputs. They stay in memory, because they hold Secrets.
#[derive(Default)]
pub(crate) struct RenderCache {
    pub(in crate::sources) builds: OnceMap<Arc<[BuiltObject]>>,
    pub(in crate::sources) releases: OnceMap<Arc<HelmOutput>>,
    /// Output that depends only on the program, such as that of `helm version`.
    pub(in crate::sources) program_output: OnceMap<Arc<str>>,
    read: Mutex<BTreeSet<PathBuf>>,
}

impl RenderCache {
    /// The user's files and folders that were read while rendering.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.read.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    /// Forgets the renderings that have not been used since the last call.
    pub fn sweep(&self) {
        self.builds.sweep();
        self.releases.sweep();
        self.program_output.sweep();
    }

    pub(in crate::sources) fn note_read(&self, paths: impl IntoIterator<Item = PathBuf>) {
        self.read.lock().unwrap_or_else(PoisonError::into_inner).extend(paths);
    }
}
