//! Puts the units in the terms of the rules about order.

use std::collections::HashSet;

use super::inventory::{Reference, is_flux_group};
use super::release;
use super::unit::Unit;
use crate::manifest::{SYSTEM_NAMESPACES, items};
use crate::model::{Document, FLUX_NAMESPACE};
use crate::rules::{Definition, Order, Step};

pub(super) fn of(units: &[Unit], documents: &[Document], existing: &[Document]) -> Order {
    Order::new(steps(units), documents, &bootstrapped(units, existing))
}

/// What exists before Flux applies anything.
fn bootstrapped(units: &[Unit], existing: &[Document]) -> impl Fn(&Definition) -> bool + use<> {
    let first =
        units.iter().filter(|unit| unit.parent.is_none_or(|parent| parent == 0) && !unit.is_release());
    let namespaces =
        first.map(|unit| unit.reference.namespace.as_str()).chain(SYSTEM_NAMESPACES).chain([FLUX_NAMESPACE]);
    let mut present: HashSet<_> = namespaces.map(|name| Definition::Namespace(name.to_owned())).collect();
    present.extend(existing.iter().filter_map(|document| Definition::of(document.object()?)));
    move |definition| {
        present.contains(definition)
            || matches!(definition, Definition::Crd(kind) if is_flux_group(&kind.group))
    }
}

fn steps(units: &[Unit]) -> Vec<Step> {
    let index_of = |reference: &Reference| units.iter().position(|unit| unit.reference == *reference);
    let steps = units.iter().enumerate().map(|(index, unit)| {
        let children = (0..units.len()).filter(|child| units[*child].parent == Some(index));
        let checked = items(&unit.spec["healthChecks"])
            .iter()
            .filter_map(|check| index_of(&Reference::new(check, &unit.reference.namespace)));
        let creates = unit.is_release() && unit.spec["install"]["createNamespace"] == true;
        Step {
            id: unit.owner.id.clone(),
            document: unit.document,
            parent: unit.parent,
            depends_on: unit
                .dependencies()
                .enumerate()
                .filter_map(|(place, dependency)| Some((place, index_of(&dependency)?)))
                .collect(),
            awaits: if unit.spec["wait"] == true { children.collect() } else { checked.collect() },
            creates_namespace: creates.then(|| release::target_namespace(unit).to_owned()),
        }
    });
    steps.collect()
}
