//! The documents last parsed from each file, so that `--watch` and further targets parse only what is new.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::unused_crds::{CrdReading, outline_of};
use crate::manifest::SourceFile;
use crate::model::{DocumentSet, read_documents_unless};

#[derive(Clone, Default)]
pub(crate) struct FileCache {
    sets: Arc<Mutex<HashMap<(String, CrdReading), CachedFile>>>,
    link_targets: Arc<Mutex<HashSet<PathBuf>>>,
}

/// A file and its documents.
type CachedFile = (Arc<SourceFile>, DocumentSet);

impl FileCache {
    /// The files and folders that were reached through a symbolic link. They may lie outside every input.
    pub fn link_targets(&self) -> HashSet<PathBuf> {
        self.link_targets.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn note_link_target(&self, file: PathBuf) {
        self.link_targets.lock().unwrap_or_else(PoisonError::into_inner).insert(file);
    }

    /// A cache for another check, which shares the parsed files.
    pub fn with_same_files(&self) -> Self {
        Self { sets: self.sets.clone(), ..Self::default() }
    }

    pub(super) fn read(&self, file: SourceFile, reading: &CrdReading) -> DocumentSet {
        let mut sets = self.sets.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (file.name.clone(), reading.clone());
        if let Some((_, set)) = sets.get(&key).filter(|(earlier, _)| **earlier == file) {
            return set.clone();
        }
        let outlines = RefCell::new(Vec::new());
        let mut set = read_documents_unless(file, |text| match reading {
            CrdReading::Whole => false,
            CrdReading::OnlyOf(used) => used.leave_out(text),
            CrdReading::Outlines => outline_of(text).map(|crd| outlines.borrow_mut().push(crd)).is_some(),
        });
        // A file of which nothing is kept is quick to search again, and would take memory.
        let file = set.documents.first().map(|first| first.parsed.file.clone());
        set.documents.append(&mut outlines.into_inner());
        sets.extend(file.map(|file| (key, (file, set.clone()))));
        set
    }
}
