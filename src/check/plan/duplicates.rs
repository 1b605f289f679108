//! Objects that a release defines more than once.

use std::collections::HashMap;

use super::{Fate, Item};
use crate::manifest::{FieldPath, ObjectId};
use crate::model::{Diagnostic, Document, Rule};
use crate::rules::dual_ownership;

pub(super) fn mark(items: &mut [Item], release: &[Document]) {
    let mut prevailing = HashMap::new();
    for (index, document) in release.iter().enumerate() {
        let Some(id) = identify(&items[index], document) else { continue };
        let Some(earlier) = prevailing.insert(id.clone(), index) else { continue };
        let other = &release[earlier];
        let defers = dual_ownership::defers(document);
        let superseded = if defers {
            prevailing.insert(id.clone(), earlier);
            index
        } else {
            earlier
        };
        if let Fate::Judged(task) = &mut items[superseded].fate {
            task.superseded = true;
        }
        if !defers && !dual_ownership::defers(other) && !take_turns(document, other) {
            let diagnostic =
                dual_ownership::check(&id, other, document).unwrap_or_else(|| duplicate(&id, other));
            items[index].diagnostics.push(diagnostic);
        }
    }
}

/// A hook exists only for its own event, so it may share its name.
fn take_turns(first: &Document, second: &Document) -> bool {
    let events = |document: &Document| document.object()?.annotation("helm.sh/hook");
    events(first) != events(second)
}

fn identify(item: &Item, document: &Document) -> Option<ObjectId> {
    if let Fate::Judged(task) = &item.fate {
        return task.subject.address.id();
    }
    // Two owners need no CRD to be told apart.
    let object = document.object().filter(|_| document.unit().is_some() && document.skip.is_none())?;
    Some(ObjectId {
        group_kind: object.group_kind(),
        namespace: object.namespace.clone(),
        name: object.name.clone()?,
    })
}

fn duplicate(id: &ObjectId, earlier: &Document) -> Diagnostic {
    let place = format!("{}:{}", earlier.file(), earlier.line());
    let message = format!("{id} is also defined at {place}; the later one replaces it");
    Diagnostic::new(Rule::DuplicateObject, message).on(FieldPath::of("metadata.name"))
}
