//! Tells values apart within one process.

use std::hash::{DefaultHasher, Hash, Hasher};

/// Equal for equal values within one process, and wide enough never to collide by accident.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ValueDigest(u128);

impl ValueDigest {
    pub fn of(value: &impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        let low = hasher.finish();
        hasher.write_u8(1);
        Self((u128::from(hasher.finish()) << 64) | u128::from(low))
    }
}
