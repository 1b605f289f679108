//! The waits of one unit for the CRDs, Namespaces, ConfigMaps and Secrets that another makes.

use std::collections::{HashMap, HashSet};

use super::health::events_awaiting;
use super::units::{Units, phase_of};
use super::wait::{Event, Need, Phase, Prerequisite, Provider, Purpose, Wait, WaitReason};
use crate::manifest::{FieldPath, GroupKind, Object, SYSTEM_NAMESPACES, ServedKind, items};
use crate::model::{
    AppliedBy, ClusterView, FLUX_NAMESPACE, FluxRef, StateIndex, UnitId, is_flux_group, objects_of,
};
use crate::rules::cluster::objects::Objects;
use crate::rules::cluster::pod_references::{Kind, needs, secret_made_for};
use crate::rules::cluster::steps::{Steps, Waiting};

const CLUSTER_WIDE_GROUPS: [&str; 8] = [
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "certificates.k8s.io",
    "constraints.gatekeeper.sh",
    "flowcontrol.apiserver.k8s.io",
    "storage.k8s.io",
    "templates.gatekeeper.sh",
];

pub(super) fn prerequisite_waits(units: &Units, cluster: &Objects, steps: &Steps) -> Vec<Wait> {
    let providers = Providers::of(units, cluster.view);
    let mut found =
        Collector { view: cluster.view, providers: &providers, seen: HashSet::new(), waits: Vec::new() };
    found.add_objects(units, cluster.view);
    found.add_settings(units, steps);
    found.add_pods(units, cluster, steps);
    found.waits
}

struct Providers {
    /// Only what exactly one unit provides. If several do, any of them may come first.
    sole: HashMap<Prerequisite, (Event, Provider)>,
    /// Whether each custom kind has namespaces.
    scopes: HashMap<GroupKind, bool>,
}

impl Providers {
    fn of(units: &Units, view: ClusterView) -> Self {
        let (mut all, mut scopes) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        let base_units = view.inputs.base.iter().flat_map(|base| &base.units);
        let created_before: HashSet<_> = base_units.flat_map(|loaded| &loaded.creates_namespace).collect();
        for (index, unit) in units.iter().enumerate() {
            if let Some(name) = &unit.loaded.creates_namespace {
                let provider = Provider { document: None, is_deployed: created_before.contains(name) };
                let providers = all.entry(Prerequisite::Namespace(name.clone())).or_default();
                providers.push(((index, Phase::PrerequisitesApplied), provider));
            }
        }
        for (index, document, object, entry) in view.desired_objects() {
            let Some(unit) = units.applying(document) else { continue };
            let served = ServedKind::of(object);
            scopes.extend(served.as_ref().map(|kind| (kind.group_kind.clone(), kind.namespaced)));
            let Some(prerequisite) = provided_by(object, served) else { continue };
            let phase = match (&prerequisite, document.applied_by()) {
                (Prerequisite::Data(_), _) => phase_of(document),
                (_, AppliedBy::Helm { .. }) => Phase::Applied,
                _ => Phase::PrerequisitesApplied,
            };
            let provider = Provider { document: Some(index), is_deployed: entry.live.is_some() };
            all.entry(prerequisite).or_default().push(((unit, phase), provider));
        }
        for prerequisite in preinstalled(units, view) {
            all.remove(&prerequisite);
        }
        all.retain(|prerequisite, providers| {
            let is_flux_crd = matches!(prerequisite, Prerequisite::Crd(kind) if is_flux_group(&kind.group));
            !is_flux_crd && providers.iter().all(|(event, _)| *event == providers[0].0)
        });
        let sole = all.into_iter().map(|(prerequisite, providers)| (prerequisite, providers[0])).collect();
        Self { sole, scopes }
    }

    /// Renderers set a namespace even on cluster-scoped objects. Without a CRD, the scope is guessed from the kind.
    fn is_namespaced(&self, kind: &GroupKind) -> bool {
        self.scopes.get(kind).copied().unwrap_or_else(|| match kind.as_strs() {
            ("", kind) => !["Namespace", "Node", "PersistentVolume"].contains(&kind),
            (group, kind) => {
                !CLUSTER_WIDE_GROUPS.contains(&group)
                    && !kind.starts_with("Cluster")
                    && !kind.ends_with("Class")
            }
        })
    }
}

/// `served` is the kind that `object` defines, if it is a CRD.
fn provided_by(object: &Object, served: Option<ServedKind>) -> Option<Prerequisite> {
    match object.group_kind().as_strs() {
        _ if served.is_some() => served.map(|kind| Prerequisite::Crd(kind.group_kind)),
        ("", "Namespace") => object.name.clone().map(Prerequisite::Namespace),
        ("", "ConfigMap" | "Secret") => FluxRef::to(object).map(Prerequisite::Data),
        _ => {
            let name = secret_made_for(object)?;
            // Under these policies an ExternalSecret relies on a Secret that something else creates.
            let policy = &object.value()["spec"]["target"]["creationPolicy"];
            let namespace = object.namespace.clone().filter(|_| policy != "Merge" && policy != "None")?;
            Some(Prerequisite::Data(FluxRef { kind: "Secret".into(), namespace, name }))
        }
    }
}

/// What exists before Flux applies anything: `--with`, and the namespaces of the entry folder's Kustomizations.
fn preinstalled(units: &Units, view: ClusterView) -> Vec<Prerequisite> {
    let first = units.iter().map(|unit| &unit.loaded.unit).filter(|unit| unit.lineage().nth(2).is_none());
    let namespaces = first.filter_map(|unit| match &unit.id {
        UnitId::Kustomization { namespace, .. } => Some(namespace.as_str()),
        _ => None,
    });
    let namespaces = namespaces.chain(SYSTEM_NAMESPACES).chain([FLUX_NAMESPACE]);
    let existing = objects_of(&view.inputs.existing.documents)
        .filter_map(|object| provided_by(object, ServedKind::of(object)));
    namespaces.map(|name| Prerequisite::Namespace(name.to_owned())).chain(existing).collect()
}

struct Collector<'a> {
    view: ClusterView<'a>,
    providers: &'a Providers,
    seen: HashSet<(Event, Prerequisite)>,
    waits: Vec<Wait>,
}

impl Collector<'_> {
    /// Keeps the first place at which a unit needs something.
    fn add(&mut self, from: Event, prerequisite: Prerequisite, purpose: Purpose, place: (usize, &FieldPath)) {
        if let Some(&(on, provider)) = self.providers.sole.get(&prerequisite)
            && on.0 != from.0
            && self.seen.insert((from, prerequisite.clone()))
        {
            let provider =
                Provider { is_deployed: provider.is_deployed || self.was_needed(place), ..provider };
            let need = Need { prerequisite, purpose, document: place.0, field: place.1.clone(), provider };
            self.waits.push(Wait { from, on, reason: WaitReason::Needs(need) });
        }
    }

    /// Whether the object on the cluster names the same already. That was then made outside Git.
    fn was_needed(&self, (document, field): (usize, &FieldPath)) -> bool {
        let named =
            |index| self.view.document(index).object().map(|object| field.get(&object.value()).cloned());
        let live = self.view.state.desired[document].as_ref().and_then(|entry| entry.live);
        live.is_some_and(|live| named(StateIndex::Live(live)) == named(StateIndex::Desired(document)))
    }

    fn add_objects(&mut self, units: &Units, view: ClusterView) {
        let [namespace_field, kind_field] = ["metadata.namespace", "kind"].map(FieldPath::of);
        for (index, document, object, _) in view.desired_objects() {
            let Some(unit) = units.applying(document) else { continue };
            let (from, kind) = ((unit, Phase::Applied), object.group_kind());
            if let Some(name) = object.namespace.clone().filter(|_| self.providers.is_namespaced(&kind)) {
                self.add(from, Prerequisite::Namespace(name), Purpose::Object, (index, &namespace_field));
            }
            self.add(from, Prerequisite::Crd(kind), Purpose::Object, (index, &kind_field));
        }
    }

    /// The first Kustomization is applied by hand, and so is whatever it reads.
    fn add_settings(&mut self, units: &Units, steps: &Steps) {
        for (index, unit) in units.iter().enumerate().filter(|(_, unit)| unit.loaded.unit.parent.is_some()) {
            let Some((step, document)) = steps.get(&unit.loaded.unit.id).zip(unit.document) else { continue };
            for (purpose, list) in
                [(Purpose::Variables, "postBuild.substituteFrom"), (Purpose::HelmValues, "valuesFrom")]
            {
                let list = FieldPath::of(list);
                let entries = list.get(&step.spec).map_or(&[][..], items).iter().enumerate();
                for (place, entry) in entries.filter(|(_, entry)| entry["optional"] != true) {
                    let data = FluxRef::new(entry, step.object.namespace.unwrap_or_default());
                    let field = FieldPath::of("spec").join(&list).index(place);
                    let from = (index, Phase::PrerequisitesApplied);
                    self.add(from, Prerequisite::Data(data), purpose, (document, &field));
                }
            }
        }
    }

    fn add_pods(&mut self, units: &Units, cluster: &Objects, steps: &Steps) {
        for pods in cluster.pods().all().iter().filter(|pods| pods.replicas > 0) {
            let (StateIndex::Desired(document), Some(namespace)) = (pods.owner.index, pods.owner.namespace)
            else {
                continue;
            };
            let mut events = events_awaiting(units, steps, pods.owner);
            events.retain(|(_, waiting)| *waiting == Waiting::Yes);
            if events.is_empty() {
                continue;
            }
            let value = pods.owner.written.value();
            for need in needs(&value, &pods.template().key("spec")) {
                let kind = match need.kind {
                    Kind::Secret => "Secret",
                    Kind::ConfigMap => "ConfigMap",
                    _ => continue,
                };
                let data = FluxRef { kind: kind.into(), namespace: namespace.into(), name: need.name.into() };
                for (from, _) in &events {
                    self.add(*from, Prerequisite::Data(data.clone()), Purpose::Pods, (document, &need.path));
                }
            }
        }
    }
}
