//! Adds the measured objects up against each ResourceQuota.

use std::collections::HashMap;

use super::conclude::Outcome;
use super::quota::{Amounts, Meter, Meters, Usage};
use crate::check::plan::{Plan, Task};
use crate::model::{Diagnostic, Rule};

/// The order in which objects take their share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Existing,
    New,
    /// Hooks come and go, so each must fit beside the release but not beside the others.
    Hook,
}

impl Turn {
    fn of(task: &Task) -> Self {
        match task.prior {
            _ if task.subject.class.runs_pods() && task.subject.apply.hook.is_some() => Self::Hook,
            Some(_) => Self::Existing,
            None => Self::New,
        }
    }
}

impl Meters {
    /// Blames each document that does not fit beside those before it, as the server would.
    pub fn tally(&self, plan: &Plan, outcomes: &mut HashMap<usize, Outcome>) {
        let tasks = plan.tasks().filter(|(_, task)| !task.superseded);
        let mut order: Vec<_> = tasks.map(|(index, task)| (Turn::of(task), index)).collect();
        order.sort();
        for (number, meter) in self.meters.iter().enumerate() {
            let mut used = sum(&self.existing, number);
            let lasting = order
                .iter()
                .filter(|(turn, _)| *turn != Turn::Hook)
                .flat_map(|(_, index)| &outcomes[index].usage);
            let lasting = sum(lasting.chain(&self.existing), number);
            for (turn, index) in &order {
                let Some(outcome) = outcomes.get_mut(index) else { continue };
                let wanted = sum(&outcome.usage, number);
                let after = add(used.clone(), &wanted);
                let is_over = |resource: &&String| {
                    meter.hard.get(*resource).is_some_and(|&limit| after[*resource].exceeds(limit))
                };
                let over: Vec<_> = wanted.keys().filter(is_over).collect();
                let takes_part = |usage: &&Usage| {
                    usage.meter == number && over.iter().any(|resource| usage.amounts.contains_key(*resource))
                };
                match outcome.usage.iter().find(takes_part) {
                    Some(usage) => {
                        let total =
                            if *turn == Turn::Hook { &add(lasting.clone(), &wanted) } else { &lasting };
                        let help = (*turn == Turn::Existing)
                            .then_some("what already runs is left alone, but it could not be created again");
                        outcome.diagnostics.push(
                            meter.exceeded(&over, &wanted, total).on(usage.path.clone()).with_help(help),
                        );
                    }
                    None if *turn == Turn::Hook => {}
                    None => used = after,
                }
            }
        }
    }
}

impl Meter {
    fn exceeded(&self, resources: &[&String], wanted: &Amounts, total: &Amounts) -> Diagnostic {
        let [wanted, total, hard] = [wanted, total, &self.hard].map(|amounts| {
            resources
                .iter()
                .map(|resource| format!("{resource}={}", amounts[*resource]))
                .collect::<Vec<_>>()
                .join(",")
        });
        let name = &self.name;
        Diagnostic::new(
            Rule::Quota,
            format!(
                "exceeded quota: {name}, requested: {wanted}, total in the namespace: {total}, limited: {hard}"
            ),
        )
    }
}

fn sum<'a>(usages: impl IntoIterator<Item = &'a Usage>, meter: usize) -> Amounts {
    usages
        .into_iter()
        .filter(|usage| usage.meter == meter)
        .fold(Amounts::new(), |sum, usage| add(sum, &usage.amounts))
}

fn add(mut sum: Amounts, more: &Amounts) -> Amounts {
    for (resource, amount) in more {
        let total = sum.entry(resource.clone()).or_default();
        *total = total.plus(*amount);
    }
    sum
}
