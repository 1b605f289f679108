//! Reads text into Kubernetes objects as kubectl does, and finds the line on which a field is written.

mod crd;
mod document;
mod emit;
mod field_path;
mod gatekeeper;
mod json;
mod limits;
mod locate;
mod location;
mod node;
mod object;
mod path_resolver;
pub(crate) mod placeholder;
mod quantity;
mod read;
#[cfg(test)]
mod read_tests;
mod redactor;
#[cfg(test)]
mod redactor_tests;
mod scalar;
pub(crate) mod secret;
mod selector;
pub(crate) mod sops;
mod source_file;
mod span_set;
mod spellings;
mod split;
mod syntax_hints;
mod syntax_tree;
mod template;
mod template_outline;
#[cfg(test)]
mod testing;
mod values;
mod visibility;
mod yaml;

pub(crate) use self::crd::{CrdOutline, SCHEMA_FILE_ANNOTATION, ServedKind, TEMPLATE_ANNOTATION};
pub(crate) use self::document::{Content, ParsedDocument, ReadProblem, ReadProblemKind};
pub(crate) use self::emit::to_yaml;
pub(crate) use self::field_path::{FieldPath, PathStep};
pub(crate) use self::gatekeeper::{
    CONSTRAINT_GROUP, GATEKEEPER_API, constraint_kind_of, inventory_kinds, may_read_inventory,
};
pub(crate) use self::limits::MAX_FILE_BYTES;
pub(crate) use self::locate::{Locator, Target, locate_in_template, locate_in_values};
pub use self::location::{Location, Position, Snippet};
pub(crate) use self::object::{GroupKind, Object, ObjectId, SYSTEM_NAMESPACES, items, parse_json, text};
pub(crate) use self::path_resolver::PathResolver;
pub(crate) use self::quantity::Quantity;
pub(crate) use self::read::{ParsedFile, parse_file};
pub(crate) use self::redactor::Redactor;
pub(crate) use self::secret::{LAST_APPLIED, MASK};
pub(crate) use self::selector::Selector;
pub(crate) use self::source_file::SourceFile;
pub(crate) use self::template::{Template, TemplateField};
pub(crate) use self::template_outline::template_actions;
pub(crate) use self::values::{parse_mapping, parse_values};
