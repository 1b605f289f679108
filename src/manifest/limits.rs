//! Bounds that keep a huge or deeply nested file from exhausting time or memory.

const MIB: usize = 1 << 20;

pub(crate) const MAX_FILE_BYTES: usize = 128 * MIB;
pub(super) const MAX_DEPTH: usize = 500;
const MAX_VALUES: usize = 1_500_000;
const MAX_ALIAS_BYTES: usize = 32 * MIB;

/// What one value counts for in alias expansion, on top of its text.
pub(super) const VALUE_OVERHEAD: usize = 16;

#[derive(Debug, Clone, Copy, thiserror::Error)]
pub(super) enum Exceeded {
    #[error("the document is over the nesting limit of {MAX_DEPTH} levels")]
    Depth,
    #[error("the document is over the limit of {MAX_VALUES} values")]
    Values,
    #[error("the file is over the alias expansion limit of {} MiB", MAX_ALIAS_BYTES / MIB)]
    Aliases,
}

/// What one file has used up. Aliases count per file, because many documents that each expand a lot would add up.
#[derive(Default)]
pub(super) struct Budget {
    values: usize,
    alias_bytes: usize,
}

impl Budget {
    pub fn start_document(&mut self) {
        self.values = 0;
    }

    pub fn spend_value(&mut self, depth: usize) -> Result<(), Exceeded> {
        self.values += 1;
        if depth > MAX_DEPTH {
            Err(Exceeded::Depth)
        } else if self.values > MAX_VALUES {
            Err(Exceeded::Values)
        } else {
            Ok(())
        }
    }

    pub fn spend_alias(&mut self, bytes: usize) -> Result<(), Exceeded> {
        self.alias_bytes = self.alias_bytes.saturating_add(bytes);
        if self.alias_bytes > MAX_ALIAS_BYTES { Err(Exceeded::Aliases) } else { Ok(()) }
    }
}
