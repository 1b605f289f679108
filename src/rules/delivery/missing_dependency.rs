//! `missing-dependency`: an entry of `dependsOn` or a source reference that names nothing.
//!
//! It is an error, unless something that was not rendered could define the object. Then it is a note that says what.

use std::collections::{HashMap, HashSet};

use crate::manifest::placeholder;
use crate::model::{
    DeployUnit, Diagnostic, FluxRef, Inputs, Rule, RuleFindings, SkipReason, UnitId, UnitState,
    UnresolvedRef, objects_of,
};
use crate::rules::cluster::Cluster;
use crate::rules::cluster::names::is_typo_of;
use crate::rules::cluster::order::{ApplyOrder, OrderedUnit, Phase};

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let inputs = cluster.view.inputs;
    if inputs.desired.units.iter().all(|loaded| loaded.unresolved.is_empty()) {
        return;
    }
    let order = cluster.order();
    let known = Known::of(inputs, order);
    for (index, OrderedUnit { loaded, document }) in order.units.iter().enumerate() {
        for UnresolvedRef { target, field, is_source } in &loaded.unresolved {
            let similar = known.similar_to(target);
            let diagnostic = match known.doubt(order, index, target, similar.is_some()) {
                None => Diagnostic::new(Rule::MissingDependency, format!("nothing defines {target}")),
                Some((reason, unless)) => Diagnostic::not_checked(
                    // Without its source the unit is not rendered, which is lost coverage whatever the cause.
                    if *is_source && !reason.is_lost_coverage() {
                        SkipReason::SourceUnavailable
                    } else {
                        reason
                    },
                    format!("nothing defines {target}, unless {unless}"),
                ),
            };
            let FluxRef { kind, namespace, name } = target;
            let help = similar.map(|similar| format!("did you mean {similar}?")).into_iter();
            let option = match loaded.unit.id {
                UnitId::ResourceSet { .. } => "it with --with".to_owned(),
                _ => format!("--source {kind}/{namespace}/{name}=DIR"),
            };
            let help = help.chain(is_source.then(|| format!("if it is not in Git, pass {option}")));
            let diagnostic = diagnostic.about(target).on(field.clone()).with_help(help);
            findings.on_desired.extend(document.map(|document| (document, diagnostic)));
        }
    }
}

/// What the inputs say of the objects that a reference could mean.
struct Known<'a> {
    /// The desired Flux objects, by kind.
    defined: HashMap<String, Vec<FluxRef>>,
    /// Those of them that have a placeholder in their name or namespace.
    variable: Vec<FluxRef>,
    /// The unit that applied each object of the base.
    earlier_providers: HashMap<FluxRef, &'a DeployUnit>,
    base_units: HashSet<&'a UnitId>,
    /// A reference that the base has too is no fresh typo.
    unresolved_in_base: HashSet<&'a FluxRef>,
    /// The indices of the units that could define more Flux objects, and why they were not rendered.
    unrendered: Vec<(usize, SkipReason)>,
}

impl<'a> Known<'a> {
    fn of(inputs: &'a Inputs, order: &ApplyOrder) -> Self {
        let (mut defined, mut variable) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for object in objects_of(&inputs.desired.documents).filter_map(FluxRef::to) {
            variable.extend(placeholder::is_in(&object.to_string()).then(|| object.clone()));
            defined.entry(object.kind.clone()).or_default().push(object);
        }
        let base_units = || inputs.base.iter().flat_map(|base| &base.units);
        let earlier = inputs.base.iter().flat_map(|base| &base.documents).rev();
        let unrendered = order.units.iter().enumerate().filter_map(|(index, OrderedUnit { loaded, .. })| {
            match loaded.state {
                UnitState::Rendered | UnitState::NotRendered(SkipReason::OtherCluster) => None,
                // Otherwise two units that lack their sources would each be taken to define the other's.
                _ if loaded.unresolved.iter().any(|unresolved| unresolved.is_source) => None,
                UnitState::Failed => Some((index, SkipReason::EarlierError)),
                UnitState::NotRendered(reason) => Some((index, reason)),
            }
        });
        Self {
            defined,
            variable,
            earlier_providers: earlier
                .filter_map(|document| Some((FluxRef::to(document.object()?)?, &**document.unit()?)))
                .collect(),
            base_units: base_units().map(|loaded| &loaded.unit.id).collect(),
            unresolved_in_base: base_units()
                .flat_map(|loaded| &loaded.unresolved)
                .map(|earlier| &earlier.target)
                .collect(),
            unrendered: unrendered.collect(),
        }
    }

    /// A defined object that `target` is probably a mistake for: by a typo in its name, or by its namespace.
    fn similar_to(&self, target: &FluxRef) -> Option<&FluxRef> {
        self.defined.get(&target.kind)?.iter().find(|other| match other.namespace == target.namespace {
            true => is_typo_of(&target.name, &other.name),
            false => other.name == target.name,
        })
    }

    /// Why `target` may exist after all, for the unit at `user`. The text completes "nothing defines it, unless …".
    fn doubt(
        &self,
        order: &ApplyOrder,
        user: usize,
        target: &FluxRef,
        has_similar: bool,
    ) -> Option<(SkipReason, String)> {
        let name = target.to_string();
        let candidates = match placeholder::is_in(&name) {
            true => self.defined.get(&target.kind).unwrap_or(&self.variable),
            false => &self.variable,
        };
        if let Some(other) = candidates.iter().find(|other| target.could_equal(other)) {
            let reason = SkipReason::for_placeholders_in(&format!("{other} {target}"));
            return Some((reason, format!("a variable makes it equal to {} {}", other.kind, other.name)));
        }
        let earlier_provider = self.earlier_providers.get(target);
        let may_be_meant = !has_similar || self.unresolved_in_base.contains(target);
        let could_define = |index: usize| {
            let DeployUnit { id, namespace, .. } = &*order.units[index].loaded.unit;
            let is_plausible = match earlier_provider {
                // The object was removed, unless its unit is unrendered now or it has moved to a new one.
                Some(provider) if provider.lineage().any(|unit| unit.id == *id) => return true,
                Some(_) => !self.base_units.contains(id),
                None => may_be_meant,
            };
            // Few charts define Flux objects, and most repositories have some chart that could not be fetched.
            is_plausible
                && !matches!(id, UnitId::HelmRelease { .. })
                && namespace
                    .as_ref()
                    .is_none_or(|namespace| placeholder::could_equal(namespace, &target.namespace))
                && !order.waits_for((index, Phase::Applied), (user, Phase::PrerequisitesApplied))
        };
        let candidates = self.unrendered.iter().filter(|(index, _)| could_define(*index));
        let (reasons, names): (Vec<_>, Vec<_>) = candidates
            .map(|&(index, reason)| (reason, order.units[index].loaded.unit.id.to_string()))
            .unzip();
        match reasons.into_iter().min() {
            Some(reason) => Some((reason, format!("{} does, which was not rendered", names.join(" or ")))),
            None => placeholder::is_in(&name).then(|| {
                (
                    SkipReason::for_placeholders_in(&name),
                    "the variable in its name has a suitable value".into(),
                )
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::FieldPath;
    use crate::rules::testing::{Scenario, kustomization};

    #[test]
    fn a_typo_is_an_error_although_an_unrendered_unit_could_define_it() {
        for (name, severity) in [("store-rw", "note"), ("store-ro2", "note"), ("stroe-ro", "error")] {
            let units = ["store-ro", "vendor", "shop"].map(|name| kustomization(name, ""));
            let mut scenario = Scenario::flux(&[&units[0], &units[1], &units[2]]).not_rendering("vendor");
            let target =
                FluxRef { kind: "Kustomization".into(), namespace: "flux-system".into(), name: name.into() };
            let unresolved =
                UnresolvedRef { target, field: FieldPath::of("spec.dependsOn"), is_source: false };
            scenario.inputs.desired.units.last_mut().unwrap().unresolved.push(unresolved);
            assert_eq!(
                scenario.findings(check),
                [format!("{severity} Kustomization spec.dependsOn")],
                "{name}"
            );
        }
    }
}
