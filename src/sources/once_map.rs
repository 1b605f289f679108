//! A map that computes each value once, however many tasks ask for it at the same time.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

use super::failure::RenderResult;

/// A digest of all the inputs of a computation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct CacheKey([u8; 32]);

impl CacheKey {
    pub fn of(value: &impl Hash) -> Self {
        let mut hasher = Digester(Sha256::new());
        value.hash(&mut hasher);
        Self(hasher.0.finalize().into())
    }

    pub fn hex(self) -> String {
        hex::encode(&self.0[..16])
    }
}

struct Digester(Sha256);

impl Hasher for Digester {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize().iter().take(8).fold(0, |sum, &byte| (sum << 8) | u64::from(byte))
    }
}

pub(crate) struct OnceMap<T>(Mutex<HashMap<CacheKey, Slot<T>>>);

struct Slot<T> {
    result: Arc<OnceCell<RenderResult<T>>>,
    is_used: bool,
}

impl<T> Default for OnceMap<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> OnceMap<T> {
    pub async fn get(&self, key: CacheKey, work: impl Future<Output = RenderResult<T>>) -> RenderResult<T> {
        let result = {
            let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let slot = slots.entry(key).or_insert_with(|| Slot { result: Arc::default(), is_used: true });
            slot.is_used = true;
            slot.result.clone()
        };
        result.get_or_init(|| work).await.clone()
    }

    /// Drops the values that were not used since the last sweep, and all failures, since a time-out or a missing
    /// program may not happen again.
    pub fn sweep(&self) {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        slots.retain(|_, slot| {
            std::mem::take(&mut slot.is_used) && slot.result.get().is_some_and(Result::is_ok)
        });
    }
}
