//! `--changed`: the documents whose verdict a change of Kyverno's policies, or of what they read, can alter.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::code;
use super::context::Plurals;
use super::lookup::{Lookup, Part};
use super::matching::selects_kind;
use crate::manifest::{GroupKind, Object, items, text};
use crate::model::kyverno::{self, KyvernoKind, filters, kinds_of};
use crate::model::workload::DERIVED_KINDS;
use crate::model::{Inputs, RBAC_GROUP, Workload, objects_of};

/// The indices of the desired documents. `is_changed` has one entry for each of those.
pub(crate) fn reached_by_kyverno(inputs: &Inputs, is_changed: &[bool]) -> Vec<usize> {
    let policies: Vec<_> = inputs.objects().filter(|object| kyverno::is_policy(object)).collect();
    if policies.is_empty() {
        return Vec::new();
    }
    let [desired, _, base] = inputs.parts();
    let kept: HashSet<_> = objects_of(desired).map(|object| (&object.namespace, &object.json)).collect();
    let changed =
        desired.iter().zip(is_changed).filter_map(|(one, is_changed)| one.object().filter(|_| *is_changed));
    let replaced = objects_of(base).filter(|object| !kept.contains(&(&object.namespace, &object.json)));
    let (differing, plurals): (Vec<_>, _) =
        (changed.chain(replaced).collect(), Plurals::new(inputs.objects()));

    let reached = policies.into_iter().filter_map(|policy| {
        let spec = policy.value()["spec"].take();
        let lookups = lookups_in(&spec);
        let reads_roles = reads_roles(&spec);
        let is_read = |object: &&Object| match KyvernoKind::of(object) {
            Some(kind) if kind.is_policy() => object.name == policy.name,
            Some(KyvernoKind::Exception) => {
                policy.name.as_ref().is_some_and(|name| object.json.contains(name))
            }
            Some(_) => true,
            None => {
                (reads_roles && object.group_kind().group == RBAC_GROUP)
                    || lookups.iter().any(|lookup| may_find(lookup, object, &plurals))
            }
        };
        differing.iter().any(is_read).then_some(spec)
    });
    let reached: Vec<_> = reached.collect();
    let mut by_kind = HashMap::new();
    let is_reached = |index: &usize| {
        let Some(group_kind) = desired[*index].object().map(Object::group_kind) else { return false };
        *by_kind
            .entry(group_kind)
            .or_insert_with_key(|kind| reached.iter().any(|spec| may_match(spec, kind, &plurals)))
    };
    (0..desired.len()).filter(is_reached).collect()
}

/// Whether a policy may look up an object.
pub(in crate::policies) fn is_looked_up(inputs: &Inputs) -> impl Fn(&Object) -> bool {
    let readers = inputs.objects().filter(|object| kyverno::may_read_other_objects(object));
    let lookups: Vec<_> = readers.flat_map(|policy| lookups_in(&policy.value()["spec"])).collect();
    let plurals = Plurals::new(inputs.objects().filter(|_| !lookups.is_empty()));
    move |object| lookups.iter().any(|lookup| may_find(lookup, object, &plurals))
}

fn lookups_in(spec: &Value) -> Vec<Lookup> {
    let rules = spec["rules"].as_array().map_or(std::slice::from_ref(spec), Vec::as_slice);
    rules.iter().flat_map(Lookup::all_in).flatten().collect()
}

fn reads_roles(spec: &Value) -> bool {
    code::words(&code::text_of(spec)).any(|word| matches!(word, "roles" | "clusterRoles"))
}

fn may_find(lookup: &Lookup, object: &Object, plurals: &Plurals) -> bool {
    let has_other_name =
        matches!(&lookup.name, Part::Text(name) if !name.is_empty() && object.name.as_ref() != Some(name));
    !has_other_name && lookup.resource == plurals.of(&object.group_kind())
}

/// Whether a policy with this `spec` may match the kind, or an object that it leads to.
fn may_match(spec: &Value, group_kind: &GroupKind, plurals: &Plurals) -> bool {
    let derived = DERIVED_KINDS.into_iter().filter(|_| Workload::of(group_kind).is_some());
    derived.map(|(group, kind)| GroupKind::new(group, kind)).chain([group_kind.clone()]).any(|kind| {
        let mut selected =
            items(&spec["rules"]).iter().flat_map(|rule| filters(&rule["match"])).flat_map(kinds_of);
        let mut resources = items(&spec["matchConstraints"]["resourceRules"])
            .iter()
            .flat_map(|rule| items(&rule["resources"]));
        selected.any(|selected| selects_kind(selected, &kind))
            || resources
                .any(|resource| ["*", &plurals.of(&kind)].contains(&text(resource).trim_end_matches("/*")))
    })
}
