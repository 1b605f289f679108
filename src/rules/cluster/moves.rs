//! The objects that one deploy unit may delete just as another takes them over.

use std::collections::HashMap;

use super::order::{ApplyOrder, Phase, Wait, WaitReason};
use super::steps::{Step, Steps};
use crate::model::{ClusterView, Deletion, DeployUnit, StateIndex, UnitId};

pub(in crate::rules) struct Move<'a> {
    pub from: &'a UnitId,
    pub to: &'a UnitId,
    /// The object's index in the live objects, and that of its new document.
    pub live: usize,
    pub desired: usize,
    /// The new unit is certain to mark the object as its own before the old one prunes.
    pub is_safe: bool,
}

pub(super) fn find_moves<'a>(view: ClusterView<'a>, order: &ApplyOrder, steps: &Steps) -> Vec<Move<'a>> {
    let mut known = HashMap::new();
    let moves = view.desired_objects().filter_map(|(desired, document, _, entry)| {
        let live = entry.live.filter(|&live| view.state.live[live].deletion == Some(Deletion::Moved))?;
        let (from, to) = (view.document(StateIndex::Live(live)).unit()?, document.unit_id()?);
        let is_safe = *known.entry((&from.id, to)).or_insert_with(|| is_handed_over(order, steps, from, to));
        Some(Move { from: &from.id, to, live, desired, is_safe }).filter(|_| from.id != *to)
    });
    moves.collect()
}

/// kustomize-controller prunes only what still has the labels of the old Kustomization, and the new one replaces those.
/// Helm leaves those labels in place, and does not look at any before it deletes.
fn is_handed_over(order: &ApplyOrder, steps: &Steps, from: &DeployUnit, to: &UnitId) -> bool {
    let is_kustomization = |id: &UnitId| matches!(id, UnitId::Kustomization { .. } | UnitId::Entry);
    // A Kustomization that is removed deletes its objects when the nearest one above it that stays prunes it.
    let pruner = from.lineage().find_map(|unit| order.units.index_of(&unit.id));
    let Some((pruner, new)) = pruner.zip(order.units.index_of(to)) else { return false };
    // On a cluster that has both units, only `dependsOn` keeps one from reconciling first.
    let is_enforced =
        |wait: &Wait| matches!(wait.reason, WaitReason::DependsOn { .. } | WaitReason::OwnEarlierPhase);
    let is_suspended = steps.get(order.id((pruner, Phase::Applied))).is_some_and(Step::is_suspended);
    is_kustomization(&from.id)
        && is_kustomization(to)
        && (is_suspended
            || order.chain((pruner, Phase::Applied), (new, Phase::Applied), is_enforced).is_some())
}
