//! What the rules know of workloads and their order, for a rehearsal.

use std::collections::HashMap;

use serde_json::Value;

use super::cluster::operators::is_custom_group;
use super::cluster::order::{Event, Phase};
use super::cluster::pod_references::{Kind, needs, secret_made_for};
use super::cluster::{Cluster, ClusterObject};
use crate::manifest::{FieldPath, GroupKind, Object, ObjectId, text};
use crate::model::workload::makes_pvc;
use crate::model::{ClusterView, KindClass, StateIndex, UnitId, Workload};

pub(crate) struct RolloutFacts {
    /// For each workload, Pod and PersistentVolumeClaim that the cluster holds after the apply.
    pub objects: HashMap<StateIndex, ObjectFacts>,
    /// The first Flux unit of each pair is applied only after the second.
    pub unit_order: Vec<(UnitId, UnitId)>,
    /// An operator or a unit that was not rendered may make Pods.
    pub may_have_unknown_pods: bool,
}

#[derive(Default)]
pub(crate) struct ObjectFacts {
    /// The webhook configuration or policy that may change its Pods.
    pub mutator: Option<StateIndex>,
    /// The Flux units that start only once it is ready.
    pub holds_up: Vec<UnitId>,
    /// An autoscaler, and the replicas that it keeps at least.
    pub autoscaler: Option<(String, u64)>,
    /// What its Pods need and no input is, each with the resource that it may be made for.
    pub absent: Vec<(PodNeed, Option<String>)>,
}

/// An object without which a Pod is not admitted, or does not start.
pub(crate) struct PodNeed {
    pub id: ObjectId,
    pub field: FieldPath,
}

impl RolloutFacts {
    pub fn of(view: ClusterView) -> Self {
        let cluster = &Cluster::of(view);
        let order = cluster.order();
        // Units that wait for each other have a finding, and are applied in input order.
        let waiting_for = |event: Event| {
            let starts = (0..order.units.len()).map(|unit| (unit, Phase::PrerequisitesApplied));
            let later = starts.filter(move |&start| {
                start.0 != event.0 && order.waits_for(start, event) && !order.waits_for(event, start)
            });
            later.map(|start| order.id(start).clone())
        };
        let unit_order = (0..order.units.len())
            .map(|unit| (unit, Phase::Applied))
            .flat_map(|applied| waiting_for(applied).map(move |later| (later, order.id(applied).clone())));
        let mut objects = HashMap::<_, ObjectFacts>::new();
        let pvcs = cluster.of_kind(("", "PersistentVolumeClaim"));
        for object in cluster.pods().all().iter().map(|pods| pods.owner).chain(pvcs) {
            let events = order.events_awaiting(cluster.steps(), object).into_iter();
            objects.entry(object.index).or_default().holds_up = events.flat_map(waiting_for).collect();
        }
        let made_secrets: HashMap<_, _> = (cluster.objects().iter())
            .filter_map(|object| Some(((object.namespace?, secret_made_for(object.written)?), *object)))
            .collect();
        for pods in cluster.pods().all() {
            let (owner, facts) = (pods.owner, objects.entry(pods.owner.index).or_default());
            facts.mutator = cluster.webhooks().mutator_of(pods).map(|mutator| mutator.index);
            let mut autoscalers = cluster.autoscalers().scaling(owner).iter();
            facts.autoscaler = autoscalers.find_map(|own| Some((own.object.to_string(), own.min_replicas?)));
            let namespace = owner.namespace.unwrap_or(view.default_namespace);
            let needed = pod_needs(&owner.written.value(), namespace).into_iter();
            let absent = needed.filter(|need| !is_among_inputs(cluster, &need.id)).map(|need| {
                let secret = made_secrets.get(&(namespace, need.id.name.clone())).copied();
                let maker = secret.filter(|_| need.id.group_kind.kind == "Secret");
                let maker = maker.or_else(|| cluster.operators().maker_of(Some(namespace), &need.id.name));
                (need, maker.map(|maker| maker.to_string()))
            });
            facts.absent = absent.collect();
        }
        let may_have_unknown_pods = view.inputs.desired.unrendered().next().is_some()
            || cluster.objects().iter().any(|object| is_custom_resource(object.written));
        Self { objects, unit_order: unit_order.collect(), may_have_unknown_pods }
    }
}

/// Whether an operator acts on it. What Flux and Argo CD make is among the inputs.
pub(crate) fn is_custom_resource(object: &Object) -> bool {
    is_custom_group(&object.group_kind().group) && UnitId::of(object).is_none()
}

fn is_among_inputs(cluster: &Cluster, id: &ObjectId) -> bool {
    let makes_it = |set: &ClusterObject| {
        set.namespace == id.namespace.as_deref() && makes_pvc(&set.written.value(), &id.name)
    };
    cluster.get(id.group_kind.as_strs(), id.namespace.as_deref(), &id.name).is_some()
        || (KindClass::of(&id.group_kind) == KindClass::Pvc
            && cluster.of_kind(("apps", "StatefulSet")).iter().any(makes_it))
}

/// `object` is a Pod or a workload. What Kubernetes itself makes is left out.
pub(crate) fn pod_needs(object: &Value, namespace: &str) -> Vec<PodNeed> {
    let workload = Workload::of(&GroupKind::of(text(&object["apiVersion"]), text(&object["kind"])));
    let spec = workload.map(Workload::template).unwrap_or_default().key("spec");
    let mounted = needs(object, &spec).into_iter().map(|need| {
        let kind = match need.kind {
            Kind::Secret => "Secret",
            Kind::ConfigMap => "ConfigMap",
            Kind::PersistentVolumeClaim => "PersistentVolumeClaim",
        };
        (("", kind), need.name, need.path)
    });
    let admitted = [
        (("", "ServiceAccount"), "serviceAccountName"),
        (("", "ServiceAccount"), "serviceAccount"),
        (("scheduling.k8s.io", "PriorityClass"), "priorityClassName"),
        (("node.k8s.io", "RuntimeClass"), "runtimeClassName"),
    ];
    let admitted = admitted
        .into_iter()
        .filter_map(|(kind, field)| Some((kind, spec.key(field).get(object)?.as_str()?, spec.key(field))));
    let mut found = Vec::<PodNeed>::new();
    for ((group, kind), name, field) in admitted.chain(mounted) {
        let is_built_in = matches!(
            (kind, name),
            ("ServiceAccount", "default")
                | ("ConfigMap", "kube-root-ca.crt")
                | ("PriorityClass", "system-node-critical" | "system-cluster-critical")
        );
        let namespace = group.is_empty().then(|| namespace.to_owned());
        let id = ObjectId { group_kind: GroupKind::new(group, kind), namespace, name: name.to_owned() };
        if !is_built_in && !name.is_empty() && found.iter().all(|need| need.id != id) {
            found.push(PodNeed { id, field });
        }
    }
    found
}
