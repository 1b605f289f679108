//! The files in a folder of manifests that get a note instead of being checked.

use crate::manifest::Content;
use crate::model::Document;

/// The note for a file that [`resembles_manifest`](super::resembles_manifest).
pub(crate) const WRONG_EXTENSION: &str =
    "skipped: like kubectl, dryrun reads only the files that end in .yaml, .yml or .json";
/// The note for a file whose documents [`are_all_other_yaml`].
pub(crate) const NO_OBJECTS: &str = "skipped: nothing in it has a kind or an apiVersion";

/// Whether these are the documents of a file such as `values.yaml` or `package.json`.
pub(crate) fn are_all_other_yaml(documents: &[Document]) -> bool {
    !documents.is_empty()
        && documents.iter().all(|document| matches!(document.parsed.content, Content::OtherYaml))
}
