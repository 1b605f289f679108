//! The files of one source, and which of them are manifests.

mod extensions;
mod source_ignore;
pub(super) mod stray_files;
mod tree;

pub(crate) use self::extensions::{has_manifest_extension, resembles_manifest};
pub(crate) use self::source_ignore::ignore_matcher;
pub(crate) use self::tree::{FileTree, Naming};
