//! Steps: the Kustomizations, HelmReleases and Argo CD Applications, with how each waits and what it does on a failure.
//!
//! They are not the `steps` of a ResourceSet. Messages and docs call each a deploy unit.

mod durations;
mod index;
mod on_failure;
mod settings;
mod step;
#[cfg(test)]
mod tests;
mod waiting;

pub(in crate::rules) use self::durations::format_duration;
pub(in crate::rules) use self::index::Steps;
pub(in crate::rules) use self::on_failure::OnFailure;
pub(in crate::rules) use self::settings::{Awaited, Timeout};
pub(in crate::rules) use self::step::{Occasion, Step, StepKind};
pub(in crate::rules) use self::waiting::Waiting;
