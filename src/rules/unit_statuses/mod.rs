//! `--cluster-state`: compares what dryrun found with what a real cluster says of each unit.
//!
//! These rules run last, since they read the findings of all others, and those of every destination cluster.

mod compared;
mod predictions;
#[cfg(test)]
mod tests;
mod uncompared;
mod unconfirmed;
mod unpredicted;

use self::compared::ComparedUnits;
pub(crate) use self::predictions::Predictions;
use crate::model::{Finding, Inputs, UnitStatuses};

/// The findings have no document, so that they change no document's verdict.
pub(crate) fn compare_with_cluster(
    inputs: &Inputs,
    predictions: &Predictions,
    states: &UnitStatuses,
) -> Vec<Finding> {
    let units = ComparedUnits::of(inputs, predictions, states);
    let mut findings = unpredicted::check(&units);
    findings.extend(unconfirmed::check(&units));
    findings.extend(uncompared::check(&units));
    findings
}
