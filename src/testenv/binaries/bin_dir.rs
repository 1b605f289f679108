//! The programs of `--bin-dir`, which are run unverified.

use std::path::{Path, PathBuf};

use super::error::BinariesError;
use super::program::Program;

/// The path is absolute, because the programs run in a folder of their own.
pub(super) fn find(folder: &Path, program: Program) -> Result<PathBuf, BinariesError> {
    let path = std::path::absolute(folder.join(program.name())).ok();
    let missing = || BinariesError::NotInBinDir { program, folder: folder.to_owned() };
    path.filter(|path| path.is_file()).ok_or_else(missing)
}
