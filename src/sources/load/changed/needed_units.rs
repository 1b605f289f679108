//! Finds the deferred units that a change affects, or that the verdict on a change depends on.

use std::collections::HashSet;

use super::differences::Differences;
use super::links::linked_kinds;
use super::references::Reference;
use crate::manifest::{GATEKEEPER_API, Object, inventory_kinds, items, text};
use crate::model::kyverno::{self, KyvernoKind};
use crate::model::{
    Comparison, FluxRef, Inputs, KindClass, SkipReason, UnitId, UnitState, objects_of, workload,
};
use crate::plan::{Allocation, is_built_in_group};
use crate::sources::appliers::{names_account, sets_default_account};
use crate::sources::render::{Deferral, DeferralState, Lookup, Outline, Renderer, Text};

/// Past this many, searching every unit's text for each object takes longer than rendering all.
const MAX_REPORTED_OBJECTS: usize = 500;

/// The kinds that can change the verdict on any object.
const CLUSTER_WIDE: [&str; 7] = [
    "ValidatingWebhookConfiguration",
    "MutatingWebhookConfiguration",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "APIService",
];
/// The kinds that can change the verdict on any object of their namespace.
const NAMESPACE_WIDE: [&str; 3] = ["Namespace", "LimitRange", "ResourceQuota"];
const CLASSES: [&str; 3] = ["StorageClass", "PriorityClass", "IngressClass"];
const CRD: &str = "CustomResourceDefinition";

const RBAC: [&str; 4] = ["Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"];

/// The options that make a verdict depend on more objects.
#[derive(Clone, Copy)]
pub(in crate::sources::load) struct CheckOptions {
    /// `--complete`
    pub is_complete: bool,
    /// `--as`
    pub has_user: bool,
}

/// Marks more units as needed. Returns whether there are any, so that the inputs must be loaded again.
pub(in crate::sources::load) fn widen(
    renderer: &Renderer<'_>,
    deferral: &Deferral,
    inputs: &Inputs,
    CheckOptions { is_complete, has_user }: CheckOptions,
) -> bool {
    let state = &mut *deferral.state();
    let differences = Differences::of(inputs, state);
    let lookups = renderer.lookups();
    let mut rule = Relevance::new(inputs, state, &differences, renderer.namespace, has_user);
    rule.lookups.extend(lookups.iter().flatten());
    let needs_all = (is_complete && !rule.reported.is_empty())
        || (rule.differing().next().is_some() && inputs.objects().any(kyverno::may_read_other_objects))
        || rule.reported.len() > MAX_REPORTED_OBJECTS
        || lookups.contains(&None)
        || differences.has_new_order
        || rule.differing().any(|object| rule.affects_everything(object));
    let deferred = state.seen.iter().filter(|(id, _)| !state.needed.contains(*id));
    let needed = deferred.filter(|(id, seen)| {
        let definition = differences.definitions.get(*id).map(|object| {
            Text::of_definition(&format!(
                "{} {}",
                object.value()["spec"],
                object.namespace.as_deref().unwrap_or_default()
            ))
        });
        let outline = Outline(seen.outline.0.iter().cloned().chain(definition).collect());
        needs_all
            || differences.changed_units.contains(*id)
            || rule.may_be_affected(id, &outline)
            || rule.may_be_read(&outline)
            || rule.may_be_compared(&outline)
    });
    let needed: Vec<_> = needed.map(|(id, _)| id.clone()).collect();
    state.needed.extend(needed.iter().cloned());
    !needed.is_empty() || state.must_load_again
}

/// Tells the rest of the check which units have changed, and which were left out.
pub(in crate::sources::load) fn mark_units(deferral: &Deferral, inputs: &mut Inputs) {
    let state = deferral.state();
    let changed = Differences::of(inputs, &state).changed_units;
    for loaded in &mut inputs.desired.units {
        let (id, seen) = (&loaded.unit.id, state.seen.get(&loaded.unit.id));
        // Nothing tells whether the files of such a unit have changed. A chart that is not available has none here.
        let is_unknown = seen.is_none()
            && loaded.state != UnitState::Rendered
            && !matches!(id, UnitId::HelmRelease { .. });
        loaded.has_changed = changed.contains(id) || is_unknown;
        // A whole run would find the HelmRelease, fail to get its chart, and allow for what that chart may hold.
        if !state.needed.contains(id) && seen.is_some_and(|seen| seen.outline.may_define("HelmRelease")) {
            loaded.state = UnitState::NotRendered(SkipReason::SourceUnavailable);
        }
    }
}

struct Relevance<'a> {
    differences: &'a Differences<'a>,
    default_namespace: &'a str,
    lookups: Vec<&'a Lookup>,
    /// The objects that may be in the report.
    reported: Vec<&'a Object>,
    /// What the rendered units refer to, and no rendered unit defines.
    references: HashSet<Reference>,
    /// The same for what the reported Flux objects wait for.
    awaited: HashSet<Reference>,
    /// The kinds that a policy reads beside the object under review.
    parameter_kinds: HashSet<String>,
    quota_namespaces: HashSet<&'a str>,
    /// Whether a rendered unit reads `.Capabilities.APIVersions`.
    asks_for_apis: bool,
    /// Whether a user with limited rights may apply something.
    checks_rights: bool,
}

impl<'a> Relevance<'a> {
    fn new(
        inputs: &'a Inputs,
        state: &'a DeferralState,
        differences: &'a Differences<'a>,
        default_namespace: &'a str,
        has_user: bool,
    ) -> Self {
        let comparison = Comparison::of(inputs);
        let documents = || inputs.desired.documents.iter().zip(&comparison.is_changed);
        let changed_groups: HashSet<_> = documents()
            .filter(|(_, is_changed)| **is_changed)
            .map(|(document, _)| document.group())
            .collect();
        let mut rule = Self {
            lookups: Vec::new(),
            differences,
            default_namespace,
            reported: Vec::new(),
            references: HashSet::new(),
            awaited: HashSet::new(),
            parameter_kinds: inventory_kinds(inputs.objects()),
            quota_namespaces: HashSet::new(),
            asks_for_apis: false,
            checks_rights: has_user || inputs.objects().any(names_account),
        };
        for object in inputs.objects() {
            match KindClass::of(&object.group_kind()) {
                KindClass::Quota => drop(rule.quota_namespaces.insert(rule.namespace_of(object))),
                KindClass::Policy(_) => {
                    rule.parameter_kinds
                        .insert(text(&object.value()["spec"]["paramKind"]["kind"]).to_owned());
                }
                _ => {}
            }
        }
        rule.parameter_kinds.remove("");
        // A change of what admission reads brings the unchanged objects that it reaches into the report.
        let reaches = |object: &Object| {
            rule.differing().any(|other| {
                rule.affects_everything(other)
                    || other.defined_group() == Some(&object.group_kind().group)
                    || (rule.affects_namespace(other)
                        && rule.namespace_of(other) == rule.namespace_of(object))
            })
        };
        let is_small = differences.changed.len() <= MAX_REPORTED_OBJECTS;
        let reported = inputs.desired.documents.iter().filter(|document| {
            changed_groups.contains(&document.group())
                || document.unit_id().is_some_and(|id| differences.changed_units.contains(id))
                || (is_small && document.object().is_some_and(reaches))
        });
        rule.reported = reported.filter_map(|document| document.object()).collect();
        rule.awaited = rule.reported.iter().flat_map(|object| Reference::awaited_by(object)).collect();

        let reported_units: HashSet<_> =
            rule.reported.iter().filter_map(|object| UnitId::of(object)).collect();
        let is_deferred = |id: &UnitId| state.seen.contains_key(id) && !state.needed.contains(id);
        for loaded in inputs.desired.units.iter().filter(|loaded| !is_deferred(&loaded.unit.id)) {
            let id = &loaded.unit.id;
            rule.references.extend(
                differences.definitions.get(id).into_iter().flat_map(|object| Reference::all_in(object)),
            );
            // An entry of `dependsOn` changes no rendering, and only the findings on its own unit.
            let missing =
                loaded.unresolved.iter().filter(|missing| missing.is_source || reported_units.contains(id));
            rule.references.extend(missing.map(|missing| {
                let FluxRef { kind, namespace, name } = missing.target.clone();
                Reference { kind, namespace: Some(namespace), name }
            }));
            let outline = state.seen.get(id).map(|seen| &seen.outline);
            rule.asks_for_apis |= outline.is_some_and(|outline| outline.mentions("APIVersions"));
        }
        for defined in objects_of(&inputs.desired.documents)
            .chain(objects_of(&inputs.existing.documents))
            .filter_map(Reference::to)
        {
            rule.references.remove(&defined);
            rule.awaited.remove(&defined);
        }
        rule
    }

    fn differing(&self) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.differences.changed.iter().chain(&self.differences.removed).copied()
    }

    /// For a Namespace, that is its name.
    fn namespace_of(&self, object: &'a Object) -> &'a str {
        let own = if object.kind == "Namespace" { &object.name } else { &object.namespace };
        own.as_deref().unwrap_or(self.default_namespace)
    }

    fn may_use(&self, unit: &Outline, namespace: &str) -> bool {
        namespace == self.default_namespace || unit.may_use(namespace)
    }

    fn may_name(&self, unit: &Outline, object: &'a Object) -> bool {
        object.name.as_deref().is_some_and(|name| unit.mentions(name))
            || (unit.computes_names()
                && (object.namespace.is_none() || self.may_use(unit, self.namespace_of(object))))
    }

    fn affects_everything(&self, object: &Object) -> bool {
        let kind = object.kind.as_str();
        CLUSTER_WIDE.contains(&kind)
            || CLASSES.contains(&kind)
            || self.parameter_kinds.contains(kind)
            || object.api_version.contains(GATEKEEPER_API)
            || KyvernoKind::of(object).is_some()
            || kind == "AppProject"
            || (self.checks_rights && RBAC.contains(&kind))
            || sets_default_account(object)
            || ["argocd-cm", "argocd.argoproj.io/secret-type"].iter().any(|sign| object.json.contains(sign))
    }

    fn affects_namespace(&self, object: &'a Object) -> bool {
        NAMESPACE_WIDE.contains(&object.kind.as_str())
            || self.quota_namespaces.contains(self.namespace_of(object))
    }

    /// Whether a change can alter what the deferred `unit` renders, or the verdict on that.
    fn may_be_affected(&self, id: &UnitId, unit: &Outline) -> bool {
        let is_reached = |object: &'a Object| {
            (self.affects_namespace(object) && self.may_use(unit, self.namespace_of(object)))
                || object.defined_group().is_some_and(|group| unit.mentions(group))
                // helm-controller upgrades only when the chart or the values change, and Argo CD has no `lookup`.
                || (matches!(id, UnitId::Chart { .. }) && unit.mentions("lookup"))
        };
        self.differing().any(is_reached)
            || self.differences.removed.iter().any(|object| self.may_name(unit, object))
    }

    /// Whether a rule may compare an object of the deferred `unit` with one that differs or is reported.
    fn may_be_compared(&self, unit: &Outline) -> bool {
        // A route can name a Service of any namespace.
        let is_near = |object: &'a Object| {
            let spec = &object.value()["spec"];
            let backends = items(&spec["rules"]).iter().flat_map(|rule| items(&rule["backendRefs"]));
            let mut others = backends.filter_map(|backend| backend["namespace"].as_str());
            self.may_use(unit, self.namespace_of(object))
                || others.any(|namespace| self.may_use(unit, namespace))
        };
        self.differing().chain(self.reported.iter().copied()).any(|object| {
            let mut kinds = linked_kinds(&object.kind).filter(|kind| unit.may_define(kind)).peekable();
            kinds.peek().is_some() && (kinds.any(|kind| kind.starts_with("Cluster")) || is_near(object))
        })
    }

    /// Whether the deferred `unit` may hold an object that a rendering or a verdict depends on.
    fn may_be_read(&self, unit: &Outline) -> bool {
        let defines_any = |kinds: &[&str]| kinds.iter().any(|kind| unit.may_define(kind));
        let (has_limits, has_crds) = (defines_any(&NAMESPACE_WIDE), unit.may_define(CRD));
        let is_read_for = |object: &&'a Object| {
            let (group_kind, namespace) = (object.group_kind(), self.namespace_of(object));
            let class = KindClass::of(&group_kind);
            let group = object.defined_group().unwrap_or(&group_kind.group);
            ((has_limits || self.quota_namespaces.contains(namespace)) && self.may_use(unit, namespace))
                || (has_crds && !is_built_in_group(group) && unit.mentions(group))
                || (unit.may_define(&object.kind) && self.may_name(unit, object))
                || (class.runs_pods() && unit.may_define("PriorityClass"))
                || (object.kind == "Ingress" && unit.may_define("IngressClass"))
                || ((class == KindClass::Pvc || workload::may_have_pvc_templates(object))
                    && unit.may_define("StorageClass"))
                || (class == KindClass::Service
                    && !Allocation::all_in(&object.value()).is_empty()
                    && ["odePort", "clusterIP"].iter().any(|field| unit.mentions(field)))
        };
        let is_looked_up = |lookup: &Lookup| {
            unit.may_define(&lookup.group_kind.kind)
                && lookup.namespace.as_deref().is_none_or(|namespace| self.may_use(unit, namespace))
        };
        let is_named = |Reference { kind, name, .. }: &Reference| {
            unit.may_define(kind)
                && (unit.mentions(name)
                    || unit.mentions("namePrefix")
                    || unit.mentions("nameSuffix")
                    || unit.mentions("{{ include"))
        };
        let is_awaited = |awaited: &Reference| {
            let may_use = awaited.namespace.as_deref().is_none_or(|namespace| self.may_use(unit, namespace));
            awaited.providing_kinds().any(|kind| unit.may_define(kind))
                && (unit.mentions(&awaited.name) || (unit.computes_names() && may_use))
        };
        let is_admission = defines_any(&CLUSTER_WIDE)
            || unit.mentions(GATEKEEPER_API)
            || unit.mentions("kyverno")
            || self.parameter_kinds.iter().any(|kind| unit.may_define(kind));
        (!self.reported.is_empty() && (is_admission || (self.checks_rights && defines_any(&RBAC))))
            || (has_crds && self.asks_for_apis)
            || self.reported.iter().any(is_read_for)
            || self.lookups.iter().copied().any(is_looked_up)
            || self.references.iter().any(is_named)
            || self.awaited.iter().any(is_awaited)
    }
}
