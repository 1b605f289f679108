//! Adds the CRDs that Gatekeeper would have made to the objects that the cluster holds.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde_json::Value;

use super::crd;
use super::kinds::GatekeeperKind;
use super::template::constraint_kind;
use crate::manifest::{CONSTRAINT_GROUP, CrdOutline, GroupKind, Object, SourceFile, TEMPLATE_ANNOTATION};
use crate::model::{Document, Inputs, SkipReason, objects_of, read_documents};

/// `inputs` with the CRD of each ConstraintTemplate among the existing objects. Unless `is_complete`, Gatekeeper is taken
/// to be installed, and a constraint's template may be on the cluster.
pub(crate) fn with_constraint_crds(inputs: &Inputs, is_complete: bool) -> Cow<'_, Inputs> {
    if !inputs.objects().any(|object| GatekeeperKind::of(object).is_some()) {
        return Cow::Borrowed(inputs);
    }
    let [desired, existing, base] = inputs.parts();
    let (mut defined, mut crds) = (defined_kinds(desired), Vec::new());
    defined.extend(defined_kinds(base));
    // A template that changes wins over an export of the CRD that it had.
    let exported = defined_kinds(existing);
    let mut templates = IndexMap::new();
    for (documents, wins) in [(existing, false), (base, false), (desired, true)] {
        for (document, template) in templates_in(documents) {
            let kind = GroupKind::new(CONSTRAINT_GROUP, constraint_kind(&template));
            if !defined.contains(&kind) && (wins || !exported.contains(&kind)) {
                templates.insert(kind.kind.to_lowercase(), (kind, document, template));
            }
        }
    }
    defined.extend(exported);
    for (kind, document, template) in templates.into_values() {
        let mut crd = crd::of_constraints(&template);
        crd["metadata"]["annotations"][TEMPLATE_ANNOTATION] = template["metadata"]["name"].clone();
        crds.extend(document_of(document.file(), &crd));
        defined.insert(kind);
    }
    for document in inputs.parts().into_iter().flatten().filter(|_| !is_complete) {
        let own = document.object().filter(|object| !defined.contains(&object.group_kind()));
        if let Some((object, crd)) = own.and_then(|object| Some((object, crd::of_own_kind(object)?))) {
            defined.insert(object.group_kind());
            crds.extend(document_of(document.file(), &crd));
        }
    }
    let mut inputs = inputs.clone();
    inputs.existing.documents.append(&mut crds);
    if !is_complete {
        skip_without_template(&mut inputs.desired.documents, &defined);
    }
    Cow::Owned(inputs)
}

fn defined_kinds(documents: &[Document]) -> HashSet<GroupKind> {
    let is_gatekeepers =
        |crd: &&Object| crd.defined_group().is_some_and(|group| group.ends_with(".gatekeeper.sh"));
    objects_of(documents).filter(is_gatekeepers).filter_map(|crd| CrdOutline::of(crd)?.group_kind()).collect()
}

fn templates_in(documents: &[Document]) -> impl Iterator<Item = (&Document, Value)> {
    documents.iter().filter(|document| document.skip.is_none()).filter_map(|document| {
        let template = document.object().filter(|object| GatekeeperKind::Template.includes(object))?.value();
        let kind = constraint_kind(&template);
        (!kind.is_empty() && kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
            .then_some((document, template))
    })
}

fn document_of(file: &str, crd: &Value) -> Vec<Document> {
    read_documents(SourceFile::decode(file, crd.to_string().into_bytes())).documents
}

/// A kind that is one edit from a template's is left for the plan, which reports the misspelling.
fn skip_without_template(documents: &mut [Document], defined: &HashSet<GroupKind>) {
    let known: Vec<_> = defined.iter().filter(|kind| kind.group == CONSTRAINT_GROUP).collect();
    let mut is_near = HashMap::new();
    for document in documents {
        let constraint = document.object().filter(|object| GatekeeperKind::Constraint.includes(object));
        let Some(kind) = constraint.map(|object| object.kind.clone()) else { continue };
        let distance = |other: &str| strsim::damerau_levenshtein(&kind.to_lowercase(), &other.to_lowercase());
        if !*is_near
            .entry(kind.clone())
            .or_insert_with(|| known.iter().any(|other| distance(&other.kind) <= 1))
        {
            document.skip(SkipReason::MissingCrd, format!("no ConstraintTemplate defines {kind}"));
        }
    }
}
