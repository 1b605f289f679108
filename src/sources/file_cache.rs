//! The last reading of each file, so that watching parses only what changed.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::unused_crds::UsedGroups;
use crate::manifest::SourceFile;
use crate::model::{DocumentSet, read_documents_unless};

#[derive(Clone, Default)]
pub(crate) struct FileCache {
    readings: Arc<Mutex<HashMap<String, Remembered>>>,
    link_targets: Arc<Mutex<HashSet<PathBuf>>>,
}

type Remembered = (Option<UsedGroups>, DocumentSet);

impl FileCache {
    /// The files that were read through a link, which may lie outside every input.
    pub fn link_targets(&self) -> HashSet<PathBuf> {
        self.link_targets.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn note_link_target(&self, file: PathBuf) {
        self.link_targets.lock().unwrap_or_else(PoisonError::into_inner).insert(file);
    }

    pub(super) fn read(&self, file: SourceFile, used: Option<&UsedGroups>) -> DocumentSet {
        let mut readings = self.readings.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((earlier, reading)) = readings.get(&file.name)
            && earlier.as_ref() == used
            && reading.documents.first().is_some_and(|first| *first.parsed.file == file)
        {
            return reading.clone();
        }
        let name = file.name.clone();
        let reading = read_documents_unless(file, |text| used.is_some_and(|used| used.leave_out(text)));
        readings.insert(name, (used.cloned(), reading.clone()));
        reading
    }
}
