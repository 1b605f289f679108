//! Puts the waits together, and answers what waits for what.

use std::collections::{HashMap, VecDeque};

use super::appliers::waits_to_be_applied;
use super::declared::{declared_waits, step_waits};
use super::health::events_awaiting;
use super::prerequisites::prerequisite_waits;
use super::units::Units;
use super::wait::{Event, Phase, Purpose, Wait, WaitReason};
use crate::manifest::FieldPath;
use crate::model::{HealthChecks, SkipReason, UnitId, UnitState};
use crate::rules::cluster::digraph::{Reachability, Targets};
use crate::rules::cluster::object::ClusterObject;
use crate::rules::cluster::objects::Objects;
use crate::rules::cluster::steps::{Awaited, Steps};

pub(in crate::rules) struct ApplyOrder<'a> {
    pub units: Units<'a>,
    pub waits: Vec<Wait>,
    /// The positions in `waits`, by the node of the event that waits.
    by_event: Vec<Vec<usize>>,
    reachability: Reachability,
    /// The events that may wait for more than the graph shows.
    incomplete: Targets,
}

fn node((unit, phase): Event) -> usize {
    unit * Phase::ALL.len() + phase as usize
}

fn reachability<'w>(units: &Units, waits: impl Iterator<Item = &'w Wait>) -> Reachability {
    Reachability::of(units.len() * Phase::ALL.len(), waits.map(|wait| (node(wait.from), node(wait.on))))
}

impl<'a> ApplyOrder<'a> {
    pub fn of(cluster: &Objects<'a>, steps: &Steps<'a>) -> Self {
        let inputs = cluster.view.inputs;
        let units = Units::of(&inputs.desired);
        let (mut waits, mut choices) = (declared_waits(&units), Vec::new());
        if !units.is_empty() {
            waits.extend(step_waits(&units, &inputs.desired.documents));
            waits.extend(prerequisite_waits(&units, cluster, steps));
            choices = waits_to_be_applied(&units, inputs);
        }
        // With every alternative in it, the graph has all the cycles that any choice can give.
        let widest = reachability(&units, waits.iter().chain(choices.iter().flatten()));
        let by_event = vec![Vec::new(); units.len() * Phase::ALL.len()];
        let incomplete = widest.targets([]);
        let mut order = Self { units, waits: Vec::new(), by_event, reachability: widest, incomplete };
        waits.into_iter().for_each(|wait| order.add(wait));
        choices.sort_by_key(Vec::len);
        for mut choice in choices {
            let chosen = order.choose(&choice);
            order.add(choice.swap_remove(chosen));
        }
        order.reachability = reachability(&order.units, order.waits.iter());
        order.incomplete = order.targets(incomplete_events(&order.units, steps));
        order
    }

    fn add(&mut self, wait: Wait) {
        self.by_event[node(wait.from)].push(self.waits.len());
        self.waits.push(wait);
    }

    /// Picks one of the units that apply the same object. Any of them will do, so one that closes no cycle is preferred,
    /// and then one that closes a cycle only through a ConfigMap or a Secret.
    fn choose(&self, choice: &[Wait]) -> usize {
        let without_cycle_of = |wanted: fn(&Wait) -> bool| {
            choice
                .iter()
                .position(|wait| choice.len() == 1 || self.chain(wait.on, wait.from, wanted).is_none())
        };
        let is_structural = |wait: &Wait| wait.need().is_none_or(|need| need.purpose == Purpose::Object);
        without_cycle_of(|_| true).or_else(|| without_cycle_of(is_structural)).unwrap_or(0)
    }

    pub fn id(&self, event: Event) -> &'a UnitId {
        &self.units[event.0].loaded.unit.id
    }

    pub fn waits_of(&self, event: Event) -> impl Iterator<Item = &Wait> {
        self.by_event[node(event)].iter().map(|&position| &self.waits[position])
    }

    /// Whether `from` is `on`, or a chain of waits leads from the one to the other.
    pub fn waits_for(&self, from: Event, on: Event) -> bool {
        self.reachability.leads_to(node(from), node(on))
    }

    pub fn targets(&self, events: impl IntoIterator<Item = Event>) -> Targets {
        self.reachability.targets(events.into_iter().map(node))
    }

    pub fn waits_for_any(&self, from: Event, targets: &Targets) -> bool {
        self.reachability.leads_to_any(node(from), targets)
    }

    /// Whether `from` waits for units that were not rendered or not found, which could in turn wait for anything.
    pub fn waits_for_unknown(&self, from: Event) -> bool {
        self.waits_for_any(from, &self.incomplete)
    }

    /// Each event comes after those that it waits for, as far as no cycle prevents that.
    pub fn events_in_order(&self) -> Vec<Event> {
        let mut events: Vec<_> =
            (0..self.units.len()).flat_map(|unit| Phase::ALL.map(|phase| (unit, phase))).collect();
        events.sort_by_key(|event| self.reachability.rank(node(*event)));
        events
    }

    /// The events that happen, or may happen, only once `workload` is healthy.
    pub fn events_awaiting(&self, steps: &Steps, workload: ClusterObject) -> Vec<Event> {
        events_awaiting(&self.units, steps, workload).into_iter().map(|(event, _)| event).collect()
    }

    /// The shortest chain of `wanted` waits by which `from` waits for `to`.
    pub fn chain(&self, from: Event, to: Event, wanted: impl Fn(&Wait) -> bool) -> Option<Vec<&Wait>> {
        let mut reached_by: HashMap<Event, Option<&Wait>> = HashMap::from([(from, None)]);
        let mut queue = VecDeque::from([from]);
        while let Some(event) = queue.pop_front() {
            if event == to {
                let mut chain: Vec<_> =
                    std::iter::successors(reached_by[&to], |wait| reached_by[&wait.from]).collect();
                chain.reverse();
                return Some(chain);
            }
            for wait in self.waits_of(event).filter(|wait| wanted(wait) && self.waits_for(wait.on, to)) {
                reached_by.entry(wait.on).or_insert_with(|| {
                    queue.push_back(wait.on);
                    Some(wait)
                });
            }
        }
        None
    }

    /// The document and the field that cause a wait, where the user wrote one.
    pub fn cause(&self, wait: &Wait) -> Option<(usize, FieldPath)> {
        let unit = &self.units[wait.from.0];
        match &wait.reason {
            WaitReason::DependsOn { place } => {
                let list = FieldPath::of("spec.dependsOn");
                Some((unit.document?, place.map_or(list.clone(), |place| list.index(place))))
            }
            WaitReason::Source { place } => Some((unit.document?, unit.loaded.sources[*place].1.clone())),
            WaitReason::Needs(need) => Some((need.document, need.field.clone())),
            WaitReason::OwnEarlierPhase
            | WaitReason::AppliedBy
            | WaitReason::Health
            | WaitReason::EarlierStep => None,
        }
    }
}

fn incomplete_events(units: &Units, steps: &Steps) -> Vec<Event> {
    let mut events = Vec::new();
    for (index, loaded) in units.iter().map(|unit| unit.loaded).enumerate() {
        if loaded.unresolved.iter().any(|missing| !missing.is_source) {
            events.push((index, Phase::PrerequisitesApplied));
        }
        let is_known =
            matches!(loaded.state, UnitState::Rendered | UnitState::NotRendered(SkipReason::OtherCluster));
        let has_unknown_children = !is_known && matches!(loaded.health_checks, HealthChecks::AllApplied);
        let awaited = steps.get(&loaded.unit.id).map(|step| &step.install_settings.awaited);
        if has_unknown_children || matches!(awaited, Some(Awaited::Unknown)) {
            events.push((index, Phase::Ready));
        }
    }
    events
}
