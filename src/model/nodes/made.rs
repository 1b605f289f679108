//! Makes enough roomy Nodes that only a contradiction within the manifests leaves a Pod without one.
//!
//! Nodes come in pools. Every pool has as many of the labels that Pods ask for as go together, so that Pods with
//! affinity can meet on any Node. Only topology labels differ within a pool.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::demand::{Demands, PodGroup};
use super::limits::{MAX_NODES, TooLarge};
use super::node::{ARCHITECTURE, HOSTNAME, OS, ROOMY_BYTES, ROOMY_COUNT, ZONE, with_kubelet_defaults};
use super::requirements::{NAME, Requirement, Requirements};

/// How many values a topology key has if the manifests name none.
const USUAL_DOMAINS: usize = 3;

pub(super) fn nodes_for(demands: &Demands) -> Result<Vec<Value>, TooLarge> {
    let topology = Topology::of(demands);
    let resources: BTreeSet<_> = demands.pods.iter().flat_map(|group| &group.resources).collect();
    let (mut nodes, mut serial) = (BTreeMap::new(), 0);
    for pool in pools(demands, &topology)? {
        for labels in pool.labels(&topology)? {
            serial += 1;
            let node = node(&pool.requirements, labels, resources.iter().copied(), serial);
            nodes.entry(node["metadata"]["name"].to_string()).or_insert(node);
        }
        if nodes.len() > MAX_NODES {
            return Err(TooLarge::MadeNodes);
        }
    }
    Ok(nodes.into_values().collect())
}

/// The labels that tell where a Node is.
struct Topology {
    /// By key, but for the hostname and the name: the values that the manifests name, and how many are needed.
    domains: BTreeMap<String, (Vec<String>, usize)>,
    /// Whether some Pods must share a domain, such as a zone, in which they may each need a Node.
    is_shared: bool,
}

impl Topology {
    fn of(demands: &Demands) -> Self {
        let of_pods = || demands.pods.iter().flat_map(|group| &group.alternatives);
        let of_volumes = demands.volumes.iter().flat_map(|volume| volume.0.keys().map(String::as_str));
        let separating: BTreeSet<_> =
            demands.pods.iter().flat_map(PodGroup::separating_keys).chain([ZONE]).collect();
        let shared: BTreeSet<_> =
            demands.pods.iter().flat_map(|group| &group.affinity_keys).map(String::as_str).collect();
        let keys = separating.iter().chain(&shared).copied().chain(of_volumes);
        let domains = keys.filter(|key| ![HOSTNAME, NAME].contains(key)).map(|key| {
            let allowed =
                of_pods().chain(&demands.volumes).filter_map(|term| term.0.get(key)?.allowed.as_ref());
            let named = Vec::from_iter(allowed.flatten().cloned().collect::<BTreeSet<_>>());
            let groups = demands.pods.iter().filter(|group| group.separating_keys().any(|own| own == key));
            let needed = groups.map(|group| bounded(demands.domains_needed(group, key))).max();
            let usual =
                if named.is_empty() && separating.contains(key) { USUAL_DOMAINS } else { named.len().max(1) };
            (key.to_owned(), (named, needed.unwrap_or_default().max(usual)))
        });
        Self { domains: domains.collect(), is_shared: shared.iter().any(|key| *key != HOSTNAME) }
    }

    /// A pool keeps the requirements on these keys that it began with, since more would leave it fewer domains.
    fn has(&self, key: &str) -> bool {
        [HOSTNAME, NAME, OS].contains(&key) || self.domains.contains_key(key)
    }
}

/// What some Pods or volumes ask for, and on how many Nodes.
struct Wish<'a> {
    requirements: Requirements,
    group: Option<&'a PodGroup>,
    hosts: usize,
}

struct Pool<'a> {
    requirements: Requirements,
    groups: Vec<&'a PodGroup>,
    hosts: usize,
}

fn pools<'a>(demands: &'a Demands, topology: &Topology) -> Result<Vec<Pool<'a>>, TooLarge> {
    let mut wishes = vec![Wish::new(&Requirements::default(), None, 1)];
    for group in &demands.pods {
        let hosts = bounded(demands.domains_needed(group, HOSTNAME));
        wishes.extend(group.alternatives.iter().map(|term| Wish::new(term, Some(group), hosts)));
    }
    // Any Pod may use a volume.
    let hosts = wishes.iter().map(|wish| wish.hosts).max().unwrap_or(1);
    wishes.extend(demands.volumes.iter().map(|term| Wish::new(term, None, hosts)));

    let mut pools: Vec<Pool> = Vec::new();
    for wish in &wishes {
        let place = wish.requirements.only(|key| topology.has(key));
        let mut alike =
            pools.iter_mut().filter(|pool| pool.requirements.only(|key| topology.has(key)) == place);
        match alike.find_map(|pool| pool.admit(wish, topology).then_some(pool)) {
            Some(pool) => pool.hosts = pool.hosts.max(wish.hosts),
            None => pools.push(Pool {
                requirements: wish.requirements.clone(),
                groups: wish.group.into_iter().collect(),
                hosts: wish.hosts,
            }),
        }
        if pools.len() > MAX_NODES {
            return Err(TooLarge::MadeNodes);
        }
    }
    for pool in &mut pools {
        wishes.iter().for_each(|wish| _ = pool.admit(wish, topology));
    }
    Ok(pools)
}

impl<'a> Wish<'a> {
    /// Linux is chosen wherever it is allowed, so that asking for it makes no pool of its own.
    fn new(requirements: &Requirements, group: Option<&'a PodGroup>, hosts: usize) -> Self {
        let allows_linux = requirements.0.get(OS).is_none_or(|os| os.accepts("linux"));
        Self { requirements: requirements.only(|key| key != OS || !allows_linux), group, hosts }
    }
}

impl<'a> Pool<'a> {
    /// Takes on the labels of `wish` that are not topology, if they go with its own.
    fn admit(&mut self, wish: &Wish<'a>, topology: &Topology) -> bool {
        // A DaemonSet takes every Node that it matches, so what it keeps away needs Nodes that it does not match.
        let clashes = |group: &PodGroup| {
            self.groups.iter().any(|own| {
                own.workload != group.workload
                    && (own.count.is_none() || group.count.is_none())
                    && own.avoids(group, HOSTNAME)
            })
        };
        let merged = self.requirements.clone().and(&wish.requirements.only(|key| !topology.has(key)));
        let Some(merged) = merged.filter(|_| !wish.group.is_some_and(clashes)) else { return false };
        self.requirements = merged;
        self.groups.extend(wish.group);
        true
    }

    /// The topology labels, hostname and name of each Node, as far as they are prescribed.
    fn labels(&self, topology: &Topology) -> Result<Vec<BTreeMap<String, String>>, TooLarge> {
        let any = Requirement::default();
        let mut values: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for (key, (named, count)) in &topology.domains {
            let requirement = self.requirements.0.get(key).unwrap_or(&any);
            values.insert(key, requirement.values(named, stem(key)).take(*count).collect());
        }
        let domains = values.values().map(Vec::len).max().unwrap_or_default().max(1);
        // Domains of equal size let a Pod spread over both domains and Nodes.
        let mut size =
            if topology.is_shared { self.hosts * domains } else { self.hosts.next_multiple_of(domains) };
        for key in [HOSTNAME, NAME] {
            if let Some(allowed) =
                self.requirements.0.get(key).and_then(|requirement| requirement.allowed.as_ref())
            {
                size = allowed.len();
                values.insert(key, allowed.iter().cloned().collect());
            }
        }
        if size > MAX_NODES {
            return Err(TooLarge::MadeNodes);
        }
        values.retain(|_, values| !values.is_empty());
        let of_node = |index: usize| {
            values
                .iter()
                .map(|(key, values)| (key.to_string(), values[index % values.len()].clone()))
                .collect()
        };
        Ok((0..size).map(of_node).collect())
    }
}

/// A roomy Node with `labels`, and with the other labels that `requirements` call for.
pub(super) fn node<'a>(
    requirements: &Requirements,
    mut labels: BTreeMap<String, String>,
    resources: impl Iterator<Item = &'a String>,
    serial: usize,
) -> Value {
    let own_name = name(serial);
    for (key, requirement) in &requirements.0 {
        let usual = match key.as_str() {
            OS => vec!["linux".to_owned(), "windows".to_owned()],
            ARCHITECTURE => vec!["amd64".to_owned(), "arm64".to_owned()],
            HOSTNAME | NAME => vec![own_name.clone()],
            _ if requirement.is_required => Vec::new(),
            _ => continue,
        };
        if let Some(value) = requirement.values(&usual, stem(key)).next() {
            labels.entry(key.clone()).or_insert(value);
        }
    }
    let name = labels.remove(NAME).unwrap_or(own_name);
    let amount = |resource: &str| if resource.starts_with("hugepages-") { ROOMY_BYTES } else { ROOMY_COUNT };
    let capacity: Map<_, _> = resources.map(|resource| (resource.clone(), amount(resource).into())).collect();
    with_kubelet_defaults(json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "status": {"capacity": capacity},
    }))
}

pub(super) fn name(serial: usize) -> String {
    format!("made-{serial}")
}

/// The start of the values that are made up for `key`, such as `zone`.
pub(super) fn stem(key: &str) -> &str {
    let name = key.rsplit(['/', ' ']).next().unwrap_or(key);
    &name[..name.len().min(40)]
}

/// Any count above the limit is refused, so a larger one need not be kept.
fn bounded(count: u64) -> usize {
    count.min(MAX_NODES as u64 + 1) as usize
}
