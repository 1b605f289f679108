//! `missing-reference`: the apply deletes a Namespace in which it still puts objects.

use std::collections::HashMap;

use crate::manifest::{FieldPath, SYSTEM_NAMESPACES};
use crate::model::{
    ApplyEffect, ClusterView, Deletion, Diagnostic, Inventory, KindClass, Rule, RuleFindings, Severity,
};

pub(super) fn check(view: ClusterView, findings: &mut RuleFindings) {
    let pruned = view.state.live.iter().filter(|entry| {
        KindClass::of(&entry.id.group_kind) == KindClass::Namespace
            && entry.deletion == Some(Deletion::Pruned)
            && !SYSTEM_NAMESPACES.contains(&entry.id.name.as_str())
    });
    let mut pruned: HashMap<_, _> = pruned.map(|entry| (entry.id.name.as_str(), entry)).collect();
    // Under `--complete` the server itself misses the Namespace.
    for (index, _, _, entry) in
        view.desired_objects().filter(|(.., entry)| entry.effect == ApplyEffect::Applied && !view.is_complete)
    {
        let Some(id) = &entry.id else { continue };
        let Some(namespace) = id.namespace.as_deref().and_then(|namespace| pruned.remove(namespace)) else {
            continue;
        };
        // kubectl prunes only if it is asked to.
        let severity = if namespace.document.apply.inventory == Inventory::Unknown {
            Severity::Warning
        } else {
            Severity::Error
        };
        let message =
            format!("pruning {} deletes {id} and all else in it, and every later apply fails", namespace.id);
        let diagnostic =
            Diagnostic::new(Rule::MissingReference, message).with_severity(severity).with_help([
                "keep the Namespace among the inputs, or exempt it from pruning in an earlier change",
            ]);
        findings.on_desired.push((
            index,
            diagnostic.about(&namespace.id).for_group().on(FieldPath::of("metadata.namespace")),
        ));
    }
}
