//! `unconfirmed`: a unit has an error here, and is ready on the cluster.

use super::compared::{ComparedUnit, ComparedUnits};
use crate::model::{Diagnostic, Finding, Rule, UnitState, UnitStatus};

const HELP: &str =
    "the cluster may hold what the inputs lack, may run another commit, or may not wait for what fails";

pub(super) fn check(units: &ComparedUnits) -> Vec<Finding> {
    let finding = |compared: &ComparedUnit| {
        let mut errors = compared.prediction.errors.clone();
        errors.extend(
            (errors.is_empty() && compared.loaded.state == UnitState::Failed).then_some(Rule::Render),
        );
        if errors.is_empty() || compared.state != Ok(&UnitStatus::Ready) {
            return None;
        }
        let rules: Vec<_> = errors.into_iter().map(Rule::name).collect();
        let message = format!(
            "{} is ready on the cluster, despite its errors of {}",
            compared.loaded.unit.id,
            rules.join(", ")
        );
        Some(units.finding_on(compared, Diagnostic::new(Rule::Unconfirmed, message).with_help([HELP])))
    };
    units.all.iter().filter_map(finding).collect()
}
