//! The report for a terminal.

mod changes;
mod entry;
mod layout;
mod refused_value;

pub(super) use self::changes::diff_blocks;
pub(super) use self::layout::{render, summary_block};
