//! The documents last parsed from each file, so that `--watch` parses only the files that changed.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::unused_crds::UsedGroups;
use crate::manifest::SourceFile;
use crate::model::{DocumentSet, read_documents_unless};

#[derive(Clone, Default)]
pub(crate) struct FileCache {
    sets: Arc<Mutex<HashMap<String, Remembered>>>,
    link_targets: Arc<Mutex<HashSet<PathBuf>>>,
}

/// The documents of a file, and the groups whose CRDs were kept.
type Remembered = (Option<UsedGroups>, DocumentSet);

impl FileCache {
    /// The files and folders that were reached through a symbolic link. They may lie outside every input.
    pub fn link_targets(&self) -> HashSet<PathBuf> {
        self.link_targets.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn note_link_target(&self, file: PathBuf) {
        self.link_targets.lock().unwrap_or_else(PoisonError::into_inner).insert(file);
    }

    pub(super) fn read(&self, file: SourceFile, used: Option<&UsedGroups>) -> DocumentSet {
        let mut sets = self.sets.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((earlier, set)) = sets.get(&file.name)
            && earlier.as_ref() == used
            && set.documents.first().is_some_and(|first| *first.parsed.file == file)
        {
            return set.clone();
        }
        let name = file.name.clone();
        let set = read_documents_unless(file, |text| used.is_some_and(|used| used.leave_out(text)));
        sets.insert(name, (used.cloned(), set.clone()));
        set
    }
}
