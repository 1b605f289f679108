//! Text to Kubernetes objects as kubectl reads it, and fields back to places in the text.

mod accidents;
mod document;
mod emit;
mod field_path;
mod json;
mod limits;
mod locate;
mod node;
mod object;
mod read;
mod remark;
mod scalar;
pub(crate) mod secret;
mod source_file;
mod split;
mod yaml;

#[cfg(test)]
mod tests;

pub(crate) use document::{Content, Document};
pub(crate) use emit::to_yaml;
pub(crate) use field_path::{FieldPath, Selector, Step};
pub(crate) use limits::MAX_FILE_BYTES;
pub(crate) use locate::Locator;
pub(crate) use object::{GroupKind, Object, ObjectId, items, parse_json};
pub(crate) use read::{Reading, read};
pub(crate) use remark::Remark;
pub(crate) use source_file::SourceFile;
