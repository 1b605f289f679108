//! Checks across documents that no API server makes. Each is a pure function of a [`Cluster`], in a file of its own.
//!
//! A new rule is listed in `RULES` of its folder. Its name goes into `model::Rule`, and its page into `docs/rules`.

mod applying;
mod charts_and_crds;
mod cluster;
mod delivery;
mod forbidden;
mod missing_image;
mod rollout_facts;
mod secrets;
#[cfg(test)]
mod testing;
mod unit_statuses;
mod webhooks;
mod wiring;

use self::cluster::Cluster;
pub(crate) use self::forbidden::report_forbidden;
pub(crate) use self::missing_image::PulledImages;
pub(crate) use self::rollout_facts::{ObjectFacts, RolloutFacts, is_custom_resource, pod_needs};
pub(crate) use self::secrets::hide_secrets;
pub(crate) use self::unit_statuses::{Predictions, compare_with_cluster};
use crate::model::{ClusterView, RuleFindings};

pub(crate) fn run(view: ClusterView) -> RuleFindings {
    let (cluster, mut findings) = (Cluster::of(view), RuleFindings::default());
    let rules = [applying::RULES, wiring::RULES, webhooks::RULES, delivery::RULES, charts_and_crds::RULES];
    rules.concat().iter().for_each(|check| check(&cluster, &mut findings));
    hide_secrets(view, &mut findings);
    findings
}
