//! Keeps the outcomes of the real Helm, which depend only on its version and on the pair's files.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use super::chart::Pair;
use super::outcome::Outcome;
use crate::testenv::components::test_tools;

pub(super) struct Recordings {
    folder: PathBuf,
}

impl Recordings {
    pub fn of(helm_version: &str) -> Self {
        let folder = test_tools::folder().join("differential").join(helm_version);
        std::fs::create_dir_all(&folder).unwrap();
        Self { folder }
    }

    pub fn get(&self, pair: &Pair) -> Option<Outcome> {
        serde_json::from_slice(&std::fs::read(self.path(pair)).ok()?).ok()
    }

    pub fn put(&self, pair: &Pair, outcome: &Outcome) {
        std::fs::write(self.path(pair), serde_json::to_vec(outcome).unwrap()).unwrap();
    }

    fn path(&self, pair: &Pair) -> PathBuf {
        let digest = Sha256::digest(serde_json::to_vec(&pair.files()).unwrap());
        self.folder.join(format!("{}-{}.json", pair.release, hex::encode(&digest[..8])))
    }
}
