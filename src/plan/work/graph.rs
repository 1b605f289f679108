//! The items of a plan, what each reads, and their keys.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::item::{Selection, WorkItem};
use super::scope::{Scope, ScopeRules};
use super::setup_keys::SetupKeys;
use crate::model::{CacheKey, Disposition, KindClass};
use crate::plan::build::Plan;
use crate::plan::resolved_object::ResolvedObject;
use crate::plan::step::{ApplyStep, LiveObject, PreviousVersion};

pub(crate) struct Work<'a> {
    pub plan: &'a Plan,
    nodes: BTreeMap<WorkItem, Node>,
    members: HashMap<Scope, Vec<WorkItem>>,
}

struct Node {
    /// The digest of the item alone. It holds no index, so that other documents can come and go.
    own: CacheKey,
    reads: BTreeSet<Scope>,
}

impl<'a> Work<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let (rules, setup) = (ScopeRules::of(plan), SetupKeys::of(&plan.setup));
        let mut work = Self { plan, nodes: BTreeMap::new(), members: HashMap::new() };
        work.add_live(&rules, &setup);
        work.add_steps(&rules, &setup);
        work.add_quotas(&rules, &setup);
        work.join_versions();
        for node in work.nodes.values_mut().filter(|node| node.reads.contains(&Scope::Allocations)) {
            node.own = CacheKey::of(&(node.own, setup.allocations));
        }
        work
    }

    fn add(&mut self, item: WorkItem, own: CacheKey, reads: Vec<Scope>, holding: Vec<Scope>) {
        for scope in BTreeSet::from_iter(holding) {
            self.members.entry(scope).or_default().push(item.clone());
        }
        self.nodes.insert(item, Node { own, reads: reads.into_iter().collect() });
    }

    fn add_live(&mut self, rules: &ScopeRules, setup: &SetupKeys) {
        let plan = self.plan;
        let updated: HashSet<_> = plan.steps().filter_map(|(_, step)| step.previous.index()).collect();
        for (position, live) in plan.live.iter().enumerate() {
            let LiveObject { object, origin, disposition, storing, index: _ } = live;
            let holding = match storing {
                Some(_) => rules.holding(object),
                None if updated.contains(&position) => versions_of(object).collect(),
                None => continue,
            };
            let own = CacheKey::of(&("live", object, origin, disposition, storing, setup.seen_by(object)));
            self.add(WorkItem::Live(position), own, rules.read_by(object), holding);
        }
    }

    fn add_steps(&mut self, rules: &ScopeRules, setup: &SetupKeys) {
        let plan = self.plan;
        for (index, step) in plan.steps() {
            let ApplyStep { object, previous, effect, strategy, hides_update_from_policies } = step;
            let mut reads = rules.read_by(object);
            let mut holding = strategy.store_reason().map(|_| rules.holding(object)).unwrap_or_default();
            let previous = match *previous {
                PreviousVersion::Live(position) => {
                    // How the live version is stored depends on this one.
                    let versions = versions_of(&plan.live[position].object);
                    reads.extend(versions.clone());
                    holding.extend(versions.chain(versions_of(object)));
                    Ok(self.nodes[&WorkItem::Live(position)].own)
                }
                PreviousVersion::None | PreviousVersion::Unavailable(_) => Err(previous),
            };
            let how = (effect, strategy, hides_update_from_policies, plan.documents[index].applicable);
            let own = CacheKey::of(&("step", object, previous, how, setup.seen_by(object)));
            self.add(WorkItem::Step(index), own, reads, holding);
        }
    }

    fn add_quotas(&mut self, rules: &ScopeRules, setup: &SetupKeys) {
        let plan = self.plan;
        let mut namespaces: BTreeMap<&str, (Vec<CacheKey>, Vec<Scope>)> = BTreeMap::new();
        for quota in plan.on_cluster.iter().filter(|object| object.class == KindClass::Quota) {
            namespaces.extend(quota.reference.namespace.as_deref().map(|name| (name, Default::default())));
        }
        let retained = plan.live.iter().filter(|live| live.disposition == Disposition::Retained);
        let is_read = |object: &&ResolvedObject| {
            let name = object.reference.name.as_deref();
            object.class == KindClass::Quota || matches!(name, Some("default" | "kube-root-ca.crt"))
        };
        let others = plan.on_cluster.iter().map(|object| &**object).filter(is_read);
        let objects = retained.map(|live| (true, &*live.object)).chain(others.map(|object| (false, object)));
        for (is_retained, object) in objects {
            let namespace = object.reference.namespace.as_deref();
            if let Some((keys, reads)) = namespace.and_then(|namespace| namespaces.get_mut(namespace)) {
                keys.push(CacheKey::of(&(is_retained, object, setup.seen_by(object))));
                reads.extend(rules.read_by(object));
            }
        }
        for (namespace, (keys, reads)) in namespaces {
            self.add(WorkItem::Quotas(namespace.to_owned()), CacheKey::of(&keys), reads, Vec::new());
        }
    }

    /// Makes each version of an object read what the others read, so that keys need not follow [`Scope::Versions`].
    fn join_versions(&mut self) {
        let joined: Vec<Vec<Scope>> = (self.nodes.values())
            .map(|node| {
                let versions = node.reads.iter().filter(|scope| matches!(scope, Scope::Versions(_)));
                let others = versions.flat_map(|scope| self.members_of(scope));
                others.flat_map(|other| self.nodes[other].reads.difference(&node.reads)).cloned().collect()
            })
            .collect();
        self.nodes.values_mut().zip(joined).for_each(|(node, more)| node.reads.extend(more));
    }

    pub(super) fn members_of(&self, scope: &Scope) -> &[WorkItem] {
        self.members.get(scope).map_or(&[], Vec::as_slice)
    }

    pub(super) fn reads(&self, item: &WorkItem) -> &BTreeSet<Scope> {
        &self.nodes[item].reads
    }

    /// The members of `scopes`, and all that those depend on in turn.
    pub(super) fn closure<'s>(&'s self, scopes: impl IntoIterator<Item = &'s Scope>) -> Selection {
        let (mut pending, mut seen, mut found) = (Vec::from_iter(scopes), HashSet::new(), Selection::new());
        while let Some(scope) = pending.pop() {
            if seen.insert(scope) {
                let members = self.members_of(scope).iter().filter(|item| found.insert((*item).clone()));
                pending.extend(members.flat_map(|item| self.reads(item)));
            }
        }
        found
    }

    pub(super) fn scope_key(&self, scope: &Scope) -> CacheKey {
        let members = match scope {
            Scope::Versions(_) => self.members_of(scope).iter().cloned().collect(),
            _ => self.closure([scope]),
        };
        CacheKey::of(&members.iter().map(|item| self.nodes[item].own).collect::<Vec<_>>())
    }

    /// Each item with the digest of all that can change its result. `server` stands for the server and the options.
    pub fn keys(&self, server: CacheKey) -> Vec<(WorkItem, CacheKey)> {
        let scopes: HashMap<_, _> = self.members.keys().map(|scope| (scope, self.scope_key(scope))).collect();
        let mut occurrences = HashMap::new();
        let keys = self.nodes.iter().map(|(item, node)| {
            let read = node.reads.iter().chain([&Scope::Cluster]);
            let read: Vec<_> = read.filter_map(|scope| scopes.get_key_value(scope)).collect();
            let key = CacheKey::of(&(server, node.own, read));
            // Of two equal Services, only the first gets its node port.
            let occurrence = occurrences.entry(key).and_modify(|count| *count += 1).or_insert(0_usize);
            (item.clone(), CacheKey::of(&(key, occurrence)))
        });
        keys.collect()
    }

    /// `wanted`, with all that must be on the server for it.
    pub fn needed_for(&self, wanted: &Selection) -> Selection {
        let mut needed = wanted.clone();
        needed.extend(wanted.iter().filter_map(|item| self.quotas_for(item)));
        let stored = self.closure(needed.iter().flat_map(|item| self.reads(item)).chain([&Scope::Cluster]));
        needed.extend(stored);
        needed
    }

    /// The items whose results are needed to report on the chosen documents.
    pub fn for_documents(&self, is_chosen: &[bool]) -> Selection {
        let steps = || self.items().filter(|item| matches!(item, WorkItem::Step(_)));
        let chosen = steps().filter(|item| matches!(item, WorkItem::Step(index) if is_chosen[*index]));
        // A quota is checked against the sum of all that its namespace holds.
        let quotas: Selection = chosen.clone().filter_map(|item| self.quotas_for(item)).collect();
        let counted = steps().filter(|item| self.quotas_for(item).is_some_and(|own| quotas.contains(&own)));
        let mut wanted: Selection = chosen.chain(counted).cloned().collect();
        if !wanted.is_empty() {
            wanted.extend(
                self.needed_for(&wanted).into_iter().filter(|item| !matches!(item, WorkItem::Step(_))),
            );
        }
        wanted
    }

    /// The quotas that the object of a step counts against.
    pub fn quotas_for(&self, item: &WorkItem) -> Option<WorkItem> {
        let object = self.object(item).filter(|_| matches!(item, WorkItem::Step(_)))?;
        Some(WorkItem::Quotas(object.reference.namespace.clone()?))
            .filter(|item| self.nodes.contains_key(item))
    }

    pub fn items(&self) -> impl Iterator<Item = &WorkItem> + Clone {
        self.nodes.keys()
    }

    pub fn object(&self, item: &WorkItem) -> Option<&'a ResolvedObject> {
        match item {
            WorkItem::Live(position) => Some(&self.plan.live[*position].object),
            WorkItem::Step(index) => Some(&self.plan.step(*index)?.object),
            WorkItem::Quotas(_) => None,
        }
    }

    /// Whether the item is done while the server is set up, and so only once for each server.
    pub fn is_setup(&self, item: &WorkItem) -> bool {
        match item {
            WorkItem::Step(index) => {
                self.plan.step(*index).is_some_and(|step| step.strategy.store_reason().is_some())
            }
            WorkItem::Live(_) | WorkItem::Quotas(_) => true,
        }
    }
}

fn versions_of(object: &ResolvedObject) -> impl Iterator<Item = Scope> + Clone + use<> {
    object.reference.id().map(Scope::Versions).into_iter()
}
