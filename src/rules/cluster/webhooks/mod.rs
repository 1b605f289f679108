//! Admission webhooks, and the writes that each would get.

mod kyverno;
mod matcher;
mod mutators;
#[cfg(test)]
mod tests;
mod webhook;
mod writes;

use self::mutators::Mutator;
pub(in crate::rules) use self::webhook::{Registration, Webhook};
pub(in crate::rules) use self::writes::Write;
use self::writes::Writes;
use super::object::ClusterObject;
use super::objects::Objects;
use super::pods::PodSet;
use crate::model::ServiceRef;

pub(in crate::rules) struct Webhooks<'a> {
    /// Those of the supplied configurations.
    pub configured: Vec<Webhook<'a>>,
    /// Those that Kyverno registers when it runs.
    registered: Vec<Webhook<'a>>,
    mutators: Vec<Mutator<'a>>,
    writes: Writes<'a>,
    /// The Services that have a program from `--webhook`.
    with_programs: &'a [ServiceRef],
}

impl<'a> Webhooks<'a> {
    pub fn of(cluster: &Objects<'a>) -> Self {
        let configured = Webhook::all_in(cluster);
        let (registered, mutators) = (kyverno::webhooks(cluster), Mutator::all_in(cluster));
        let is_used = !(configured.is_empty() && registered.is_empty() && mutators.is_empty());
        let writes = if is_used { Writes::of(cluster) } else { Writes::default() };
        Self { configured, registered, mutators, writes, with_programs: cluster.view.webhook_services }
    }

    pub fn all(&self) -> impl Iterator<Item = &Webhook<'a>> {
        self.configured.iter().chain(&self.registered)
    }

    /// The writes that `webhook` is certain to get, as a create or as an update, in input order.
    pub fn sent_to(&self, webhook: &Webhook) -> Vec<&Write<'a>> {
        webhook.matcher.matched(&self.writes)
    }

    pub fn gets_creation(&self, webhook: &Webhook, write: &Write<'a>) -> bool {
        webhook.matcher.matches_creation(write, &self.writes)
    }

    pub fn may_get_any(&self, webhook: &Webhook) -> bool {
        self.writes.all.iter().any(|write| webhook.matcher.may_match(write, &self.writes))
    }

    /// The configuration of a mutating webhook, or the policy of Kyverno or Gatekeeper, that may change these Pods or
    /// their workload, and that was not run on them. It errs towards yes.
    pub fn mutator_of(&self, pods: &PodSet) -> Option<ClusterObject<'a>> {
        let has_run = |webhook: &Webhook| {
            pods.is_admitted()
                && webhook.service.as_ref().is_some_and(|service| self.with_programs.contains(service))
        };
        let writes = [self.writes.of_object(pods.owner), self.writes.of_pods(pods.owner)];
        let writes = || writes.into_iter().flatten();
        let mut webhooks = self.configured.iter().filter(|webhook| webhook.is_mutating && !has_run(webhook));
        let webhook =
            webhooks.find(|webhook| writes().any(|write| webhook.matcher.may_match(write, &self.writes)));
        let policy = || {
            self.mutators.iter().find(|mutator| writes().any(|write| mutator.may_change(write, &self.writes)))
        };
        webhook.map(|webhook| webhook.source).or_else(|| Some(policy()?.policy))
    }
}
