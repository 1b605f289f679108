//! What the server needs besides the objects themselves, and how objects are changed to suit it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::allocations::Allocations;
use super::crd_usage::{CrdUsage, crd_usage};
use super::options::InstallMode;
use super::pod_defaults::{PriorityDefaults, set_default_service_account};
use super::resolved_object::ResolvedObject;
use super::rest_mapper::RestMapper;
use super::schedule::Requirements;
use super::step::{LiveObject, Stage};
use super::webhooks::WebhookSetup;
use crate::manifest::{FieldPath, SYSTEM_NAMESPACES, placeholder, text};
use crate::model::{
    Disposition, FLUX_NAMESPACE, KindClass, LoadedUnit, ObjectRef, PolicyKind, SkipReason, UnrenderedUnits,
};

#[derive(Debug, Clone, Default, Hash)]
pub(crate) struct ClusterSetup {
    pub install: InstallMode,
    pub is_complete: bool,
    /// The cluster has policies of Kyverno or Gatekeeper, so each answer holds the objects that the server returned.
    pub keeps_admitted: bool,
    pub allocations: Allocations,
    /// The namespaces that are used and that no input defines. Each gets a Namespace without labels.
    pub stand_in_namespaces: BTreeSet<String>,
    /// The namespaces that need the `default` ServiceAccount.
    pub default_service_accounts: BTreeSet<String>,
    /// The kinds of policy that are in force after the apply, each with its API version.
    pub policies: BTreeSet<(PolicyKind, String)>,
    /// The same for the mutating policies that shaped the live objects.
    pub earlier_policies: BTreeSet<(PolicyKind, String)>,
    pub webhooks: WebhookSetup,
    /// The informers of admission plugins that must have seen what was stored.
    pub informers: BTreeSet<Informer>,
    /// The CRDs that are stored one by one, so that the same one always loses a clash of names.
    pub clashing_crds: BTreeSet<String>,
    /// By name, the CRDs that need not be stored whole.
    pub crd_usage: BTreeMap<String, CrdUsage>,
    /// The namespace and name of each supplied PersistentVolumeClaim, if a quota may count it.
    pub pvcs: BTreeSet<(String, String)>,
    /// `None` if nothing reads a Pod's priority, or if the server sets it.
    pub priority_defaults: Option<PriorityDefaults>,
    /// Whether the inputs touch objects that the server creates late in its start, such as the system PriorityClasses.
    pub needs_default_objects: bool,
    /// The namespaces whose LimitRanges or Pod Security labels hold placeholders.
    pub unknown_pod_limits: BTreeMap<String, SkipReason>,
    /// The namespaces where a placeholder decides a ResourceQuota, or how much of one is used.
    pub unknown_quotas: BTreeMap<String, SkipReason>,
    /// The policies that hold placeholders, or whose parameters do.
    pub unknown_policies: BTreeMap<String, SkipReason>,
    /// Under `--complete`, these may hold an object that admission does not find.
    pub unrendered: UnrenderedUnits,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Informer {
    Namespaces,
    LimitRanges,
    StorageClasses,
    PriorityClasses,
}

/// The parts of a plan that its setup follows from.
pub(super) struct SetupInputs<'a> {
    pub submitted: &'a [&'a ResolvedObject],
    pub live: &'a [LiveObject],
    pub on_cluster: &'a [Arc<ResolvedObject>],
    pub requirements: &'a Requirements<'a>,
    pub mapper: &'a RestMapper<'a>,
    pub unrendered: &'a UnrenderedUnits,
    pub implicit_namespaces: &'a HashSet<&'a str>,
}

impl ClusterSetup {
    pub(super) fn new(inputs: &SetupInputs) -> Self {
        let SetupInputs { live, on_cluster, requirements, .. } = *inputs;
        let options = requirements.options;
        let stored = live.iter().filter(|live| live.storing.is_some()).map(|live| &*live.object);
        let sent: Vec<_> = stored.chain(inputs.submitted.iter().copied()).collect();
        let requested = sent.iter().flat_map(|object| object.allocations.iter().copied()).collect();
        let has_quotas = on_cluster.iter().any(|object| object.class == KindClass::Quota);
        let pvcs = on_cluster.iter().filter(|object| has_quotas && object.class == KindClass::Pvc);
        let names_system_priority = options.is_complete
            && sent.iter().any(|object| object.written.json.contains("\"priorityClassName\":\"system-"));
        let mut setup = Self {
            install: options.install,
            is_complete: options.is_complete,
            allocations: if options.has_cluster_service_range {
                Allocations::untranslated(requested)
            } else {
                Allocations::new(&requested)
            },
            webhooks: WebhookSetup::new(&requirements.webhook_services, on_cluster, live),
            clashing_crds: requirements.clashing_crds.clone(),
            crd_usage: partly_used_crds(inputs),
            pvcs: pvcs
                .filter_map(|pvc| pvc.reference.namespace.clone().zip(pvc.reference.name.clone()))
                .collect(),
            priority_defaults: (!options.is_complete && (requirements.has_custom_admission() || has_quotas))
                .then(|| PriorityDefaults::of(on_cluster)),
            needs_default_objects: names_system_priority
                || sent.iter().any(|object| object.may_exist_by_default()),
            informers: names_system_priority.then_some(Informer::PriorityClasses).into_iter().collect(),
            unrendered: if options.is_complete {
                inputs.unrendered.clone()
            } else {
                UnrenderedUnits::default()
            },
            ..Self::default()
        };
        // Retained objects are dry-run to measure what they take of a quota.
        setup.add_namespaces(
            inputs,
            sent.into_iter().chain(on_cluster.iter().filter(|_| has_quotas).map(|object| &**object)),
        );
        setup.add_admission(inputs);
        setup.add_unknown_limits(inputs);
        setup
    }

    fn add_namespaces<'a>(&mut self, inputs: &SetupInputs, sent: impl Iterator<Item = &'a ResolvedObject>) {
        let defined = inputs.on_cluster.iter().filter(|object| object.class == KindClass::Namespace);
        let defined: HashSet<_> = defined.filter_map(|object| object.reference.name.as_deref()).collect();
        for object in sent {
            let Some(namespace) = object.reference.namespace.as_deref() else { continue };
            // Pod Security looks up a Pod's Namespace, and a policy looks up any object's.
            let is_looked_up = object.class.runs_pods()
                || inputs.requirements.has_custom_admission()
                || self.is_complete
                || self.install == InstallMode::Full;
            let may_exist = || {
                !self.is_complete
                    || inputs.implicit_namespaces.contains(namespace)
                    || placeholder::is_in(namespace)
                    || inputs.unrendered.could_provide(Some(namespace), object.unit.as_ref()).is_some()
            };
            if is_looked_up && !defined.contains(namespace) && may_exist() {
                self.stand_in_namespaces.insert(namespace.to_owned());
            }
            if self.is_complete && object.class.runs_pods() {
                self.default_service_accounts.insert(namespace.to_owned());
            }
        }
        if self.is_complete && self.install == InstallMode::Full {
            self.default_service_accounts
                .extend(defined.into_iter().chain(SYSTEM_NAMESPACES).map(str::to_owned));
        }
    }

    fn add_admission(&mut self, inputs: &SetupInputs) {
        let api_version = |object: &ResolvedObject| object.reference.resource.api_version.clone();
        for object in
            inputs.on_cluster.iter().filter(|object| inputs.requirements.prerequisite(object).is_some())
        {
            self.informers.extend(match object.class {
                KindClass::PolicyBinding(kind) => {
                    self.policies.insert((kind, api_version(object)));
                    Some(Informer::Namespaces)
                }
                KindClass::Namespace if object.written.json.contains("pod-security.kubernetes.io/") => {
                    Some(Informer::Namespaces)
                }
                KindClass::LimitRange => Some(Informer::LimitRanges),
                KindClass::StorageClass => Some(Informer::StorageClasses),
                KindClass::PriorityClass if self.is_complete => Some(Informer::PriorityClasses),
                _ => None,
            });
        }
        self.informers.extend(self.webhooks.admits().then_some(Informer::Namespaces));
        for live in inputs.live {
            let (object, stage) = (&live.object, live.storing.map(|storing| storing.stage));
            self.informers.extend(
                match object.class {
                    KindClass::Pvc => Some(Informer::StorageClasses),
                    KindClass::Namespace => Some(Informer::Namespaces),
                    _ => None,
                }
                .filter(|_| live.disposition == Disposition::Updated),
            );
            if let (KindClass::PolicyBinding(kind), Some(Stage::ClassesAndServiceAccounts)) =
                (object.class, stage)
            {
                self.earlier_policies.insert((kind, api_version(object)));
            }
        }
    }

    fn add_unknown_limits(&mut self, inputs: &SetupInputs) {
        for object in inputs.on_cluster.iter().filter(|object| !object.placeholders.is_empty()) {
            let ObjectRef { namespace, name, .. } = &object.reference;
            if let Some((placeholder, namespace)) =
                object.unknown_limits().next().zip(namespace.as_ref().or(name.as_ref()))
            {
                let limits = if object.class == KindClass::Quota {
                    &mut self.unknown_quotas
                } else {
                    &mut self.unknown_pod_limits
                };
                limits.insert(namespace.clone(), placeholder.reason);
            }
            self.unknown_quotas.extend(namespace.clone().zip(object.unknown_usage()));
            let mut content = object
                .placeholders
                .iter()
                .filter(|placeholder| !placeholder.path.starts_with(&FieldPath::of("metadata")));
            let Some(placeholder) = content.next() else { continue };
            let own = match object.class {
                KindClass::Policy(_) => name.clone(),
                KindClass::PolicyBinding(_) => {
                    Some(text(&object.written.value()["spec"]["policyName"]).to_owned())
                }
                _ => None,
            };
            let readers = inputs
                .requirements
                .parameters
                .iter()
                .filter(|parameter| parameter.may_select(object))
                .map(|parameter| parameter.policy.clone());
            self.unknown_policies
                .extend(own.into_iter().chain(readers).map(|policy| (policy, placeholder.reason)));
        }
    }

    /// Whether it is a CRD that must be stored on its own.
    pub fn may_clash(&self, object: &ResolvedObject) -> bool {
        object.crd.as_ref().is_some_and(|crd| self.clashing_crds.contains(&crd.name))
    }

    pub fn installs_version(&self, crd: &str, version: &str) -> bool {
        self.crd_usage.get(crd).is_none_or(|usage| usage.versions.contains(version))
    }

    /// The object as it is sent.
    pub fn body(&self, object: &ResolvedObject) -> Value {
        let mut value = object.value();
        value["apiVersion"] = object.reference.resource.api_version.as_str().into();
        if value["metadata"].is_null() {
            value["metadata"] = json!({});
        }
        match &object.reference.namespace {
            Some(namespace) => value["metadata"]["namespace"] = namespace.as_str().into(),
            None => drop(FieldPath::of("metadata.namespace").remove(&mut value)),
        }
        // It would be compared with the version that we stored, not with the cluster's.
        if value["metadata"]["resourceVersion"].is_string() {
            FieldPath::of("metadata.resourceVersion").remove(&mut value);
        }
        if !object.allocations.is_empty() {
            self.allocations.translate(&mut value);
        }
        if object.class == KindClass::Pod {
            self.set_pod_defaults(&mut value);
        }
        value
    }

    /// The body with which a live object is stored.
    pub fn live_body(&self, object: &ResolvedObject) -> Value {
        let mut value = self.body(object);
        strip_exported_metadata(&mut value);
        value
    }

    /// Does the work of the admission plugins that are off.
    pub fn set_pod_defaults(&self, pod: &mut Value) {
        if !self.is_complete {
            set_default_service_account(pod);
        }
        self.priority_defaults.iter().for_each(|defaults| defaults.set_priority(pod));
    }
}

/// Removes what `kubectl get` adds to an object.
pub(crate) fn strip_exported_metadata(object: &mut Value) {
    for field in [
        "uid",
        "managedFields",
        "creationTimestamp",
        "deletionTimestamp",
        "deletionGracePeriodSeconds",
        "generation",
        "selfLink",
    ] {
        FieldPath::of("metadata").key(field).remove(object);
    }
}

/// The namespaces that need no document: those of Kubernetes and Flux, and those of `install.createNamespace`.
pub(super) fn implicit_namespaces(units: &[LoadedUnit]) -> HashSet<&str> {
    let flux = units.iter().any(|loaded| loaded.unit.id.is_flux()).then_some(FLUX_NAMESPACE);
    let created = units.iter().filter_map(|loaded| loaded.creates_namespace.as_deref());
    SYSTEM_NAMESPACES.into_iter().chain(flux).chain(created).collect()
}

fn partly_used_crds(inputs: &SetupInputs) -> BTreeMap<String, CrdUsage> {
    let options = inputs.requirements.options;
    // A policy can ask for any version, and add any field.
    if inputs.requirements.has_custom_admission() || options.install == InstallMode::Full {
        return BTreeMap::new();
    }
    let objects = inputs.live.iter().map(|live| &*live.object).chain(inputs.submitted.iter().copied());
    let mut usage = crd_usage(objects, inputs.mapper, options.reuse);
    // The server validates an update of a CRD against all of the old one.
    for crd in inputs
        .live
        .iter()
        .filter(|live| live.disposition == Disposition::Updated)
        .filter_map(|live| live.object.crd.as_ref())
    {
        usage.remove(&crd.name);
    }
    usage
}
