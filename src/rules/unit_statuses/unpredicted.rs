//! `unpredicted`: a unit fails on the cluster, and has no error or warning here.

use std::collections::{HashMap, HashSet};

use super::compared::{ComparedUnit, ComparedUnits};
use crate::model::{Diagnostic, Finding, HealthChecks, Rule, UnitId, UnitState, UnitStatus};

pub(super) fn check(units: &ComparedUnits) -> Vec<Finding> {
    let awaited = awaited_units(units);
    let finding = |compared: &ComparedUnit| {
        let (id, prediction) = (&compared.loaded.unit.id, compared.prediction);
        let Ok(UnitStatus::Failed(why)) = compared.state else { return None };
        if prediction.is_suspected
            || compared.loaded.state == UnitState::Failed
            || follows_a_failure(id, &awaited, units)
        {
            return None;
        }
        let message = format!("{id} fails on the cluster: {}", units.without_quoted_secrets(id, why));
        let help = match prediction.unchecked_documents {
            0 => "dryrun finds no fault in it; the cause may be outside the manifests, or the cluster runs another commit".to_owned(),
            count => format!("dryrun finds no fault in it, but could not fully check {count} of its documents"),
        };
        Some(units.finding_on(compared, Diagnostic::new(Rule::Unpredicted, message).with_help([help])))
    };
    units.all.iter().filter_map(finding).collect()
}

/// For each unit, its dependencies, the units that it applies, and those whose health it checks.
fn awaited_units<'a>(units: &ComparedUnits<'a>) -> HashMap<&'a UnitId, Vec<&'a UnitId>> {
    let mut awaited: HashMap<_, Vec<_>> = HashMap::new();
    for loaded in &units.inputs.desired.units {
        let unit = &loaded.unit;
        let own = awaited.entry(&unit.id).or_default();
        own.extend(&unit.depends_on);
        if let HealthChecks::Listed(checked) = &loaded.health_checks {
            own.extend(checked);
        }
        // A child that depends on its parent fails because of it. Were each taken to follow the other, neither would be reported.
        let parents = unit.parent.iter().map(|parent| &parent.id).chain(&loaded.other_parents);
        for parent in parents.filter(|parent| !unit.depends_on.contains(parent)) {
            awaited.entry(parent).or_default().push(&unit.id);
        }
    }
    awaited
}

/// Whether another unit has failed that `unit` waits for, directly or through units that have no verdict.
fn follows_a_failure(unit: &UnitId, awaited: &HashMap<&UnitId, Vec<&UnitId>>, units: &ComparedUnits) -> bool {
    let (mut pending, mut seen) = (vec![unit], HashSet::from([unit]));
    while let Some(unit) = pending.pop() {
        for &other in awaited.get(unit).into_iter().flatten().filter(|other| seen.insert(other)) {
            match units.states.get(other) {
                Some(UnitStatus::Failed(_)) => return true,
                Some(UnitStatus::Ready | UnitStatus::Suspended) => {}
                Some(UnitStatus::Undecided) | None => pending.push(other),
            }
        }
    }
    false
}
