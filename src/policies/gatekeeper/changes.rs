//! `--changed`: the unchanged documents whose verdict a change of Gatekeeper's objects, or of its inventory, can alter.

use std::collections::HashSet;

use serde_json::Value;

use super::expansion::applies_to;
use super::kinds::{GatekeeperKind, WEBHOOK};
use super::matching::takes_kind;
use crate::manifest::{Object, constraint_kind_of, inventory_kinds, may_read_inventory};
use crate::model::workload::DERIVED_KINDS;
use crate::model::{Document, Inputs, KindClass, objects_of};

/// The indices of the desired documents that a constraint matches by kind, if the change can alter what that says.
pub(crate) fn reached_by_constraints(inputs: &Inputs, is_changed: &[bool]) -> Vec<usize> {
    let [desired, existing, _] = inputs.parts();
    let on_cluster = || objects_of(desired).chain(objects_of(existing));
    let of_kind = |kind: GatekeeperKind| on_cluster().filter(move |object| kind.includes(object));
    if of_kind(GatekeeperKind::Constraint).next().is_none() {
        return Vec::new();
    }
    let differing = differing(inputs, is_changed);
    let changes_all = differing.iter().any(|object| match GatekeeperKind::of(object) {
        Some(kind) => !matches!(kind, GatekeeperKind::Template | GatekeeperKind::Constraint),
        None => object.kind == "ValidatingWebhookConfiguration" && object.json.contains(WEBHOOK),
    });
    let synced = inventory_kinds(inputs.objects());
    let changes_inventory = differing.iter().any(|object| synced.contains(&object.kind));
    let readers =
        of_kind(GatekeeperKind::Template).filter(|one| changes_inventory && may_read_inventory(one));
    let kinds: HashSet<_> = differing.iter().copied().chain(readers).filter_map(constraint_kind_of).collect();
    let is_touched = |constraint: &&Object| {
        changes_all
            || kinds.contains(&constraint.group_kind())
            || differing.iter().any(|other| std::ptr::eq(*other, *constraint))
    };
    let field = |object: &Object, key: &str| object.value()["spec"].get(key).cloned().unwrap_or_default();
    let matches: Vec<Value> =
        of_kind(GatekeeperKind::Constraint).filter(is_touched).map(|one| field(one, "match")).collect();
    let expanded: Vec<_> =
        of_kind(GatekeeperKind::ExpansionTemplate).map(|one| field(one, "applyTo")).collect();
    let is_matched = |kind: (&str, &str)| matches.iter().any(|written| takes_kind(written, kind));
    let is_reached = |object: &Object| {
        let kind = object.group_kind();
        is_matched(kind.as_strs())
            || (KindClass::of(&kind).runs_pods() && DERIVED_KINDS.into_iter().any(is_matched))
            || (!matches.is_empty() && expanded.iter().any(|apply_to| applies_to(apply_to, &object.value())))
            || kinds.contains(&kind)
    };
    (0..desired.len()).filter(|&index| desired[index].object().is_some_and(is_reached)).collect()
}

/// The desired objects that have changed, and those of the base that are gone.
fn differing<'a>(inputs: &'a Inputs, is_changed: &[bool]) -> Vec<&'a Object> {
    let [desired, _, base] = inputs.parts();
    let id = |object: &'a Object| (&object.kind, &object.namespace, &object.name);
    let kept: HashSet<_> = objects_of(desired).map(id).collect();
    let changed =
        desired.iter().zip(is_changed).filter(|(_, is_changed)| **is_changed).map(|(document, _)| document);
    changed
        .filter_map(Document::object)
        .chain(objects_of(base).filter(|object| !kept.contains(&id(object))))
        .collect()
}
