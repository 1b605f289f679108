//! Text to Kubernetes objects as kubectl reads it, and fields back to places in the text.

mod accidents;
mod crd;
mod document;
mod emit;
mod field_path;
mod flux_mark;
mod json;
mod limits;
mod locate;
mod node;
mod object;
mod read;
mod redactor;
mod remark;
mod rendered;
mod scalar;
pub(crate) mod secret;
pub(crate) mod sops;
mod source_file;
mod split;
mod template;
mod values;
mod yaml;

#[cfg(test)]
mod tests;

pub(crate) use crd::{CrdOutline, ServedKind};
pub(crate) use document::{Content, Document};
pub(crate) use emit::to_yaml;
pub(crate) use field_path::{FieldPath, Selector, Step};
pub(crate) use flux_mark::FluxMark;
pub(crate) use limits::MAX_FILE_BYTES;
pub(crate) use locate::Locator;
pub(crate) use object::{
    FLUX_NAMESPACE, GroupKind, Object, ObjectId, SYSTEM_NAMESPACES, items, parse_json, text,
};
pub(crate) use read::{Reading, read, read_unless};
pub(crate) use redactor::Redactor;
pub(crate) use remark::Remark;
pub(crate) use rendered::{Applier, HelmMethod, Owner, OwnerId, Rendered, Written};
pub(crate) use source_file::SourceFile;
pub(crate) use template::Template;
pub(crate) use values::{parse_mapping, parse_values};
