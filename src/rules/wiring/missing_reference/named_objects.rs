//! Looks up each object, and each key of one, that a document names.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::flux::Flux;
use super::near_names::NearNames;
use super::providers::{Provider, Providers, is_built_in};
use super::references::{Purpose, Reference, Target};
use crate::manifest::FieldPath;
use crate::model::{
    ApplyEffect, Diagnostic, FluxRef, PossibleProviders, Rule, RuleFindings, Severity, StateIndex, UnitId,
    UnitState, is_flux_group,
};
use crate::rules::cluster::absence::{
    is_from_gitops, proven_severity, pruned_objects, unproven, with_pruned,
};
use crate::rules::cluster::unknown_values::is_unknown_text;
use crate::rules::cluster::{Cluster, ClusterObject};

pub(super) fn check(cluster: &Cluster, findings: &mut RuleFindings) {
    let view = cluster.view;
    let users = view.desired_objects().filter(|(index, document, _, entry)| {
        view.results[*index].was_sent || (entry.effect == ApplyEffect::Applied && document.skip.is_none())
    });
    let users = users.filter_map(|(index, ..)| ClusterObject::of(view, StateIndex::Desired(index)));
    let references: Vec<_> =
        users.flat_map(|user| Reference::all_of(user).into_iter().map(move |named| (user, named))).collect();
    if references.is_empty() {
        return;
    }
    let lookup = Lookup::new(cluster, &references);
    for (user, reference) in &references {
        let found = match lookup.providers.get(&reference.target) {
            Some(provider) => lookup.missing_keys(*user, reference, provider),
            None => Vec::from_iter(lookup.missing_object(*user, reference)),
        };
        found.into_iter().for_each(|diagnostic| findings.add(*user, reference.usage.downgrade(diagnostic)));
    }
}

struct Lookup<'a, 'c> {
    cluster: &'c Cluster<'a>,
    providers: Providers<'a>,
    pruned: Providers<'a>,
    /// The releases whose `valuesFrom` is missing. They install nothing, so they cannot provide what another one lacks.
    without_values: HashSet<UnitId>,
    flux: OnceCell<Flux<'a>>,
    near_names: OnceCell<NearNames>,
}

impl<'a, 'c> Lookup<'a, 'c> {
    fn new(cluster: &'c Cluster<'a>, references: &[(ClusterObject<'a>, Reference)]) -> Self {
        let (providers, pruned) =
            (Providers::of(cluster.objects()), Providers::of(&pruned_objects(cluster.view)));
        let without_values = references
            .iter()
            .filter(|(_, named)| named.purpose == Purpose::Values && providers.get(&named.target).is_none())
            .filter_map(|(release, _)| UnitId::of(release.written))
            .collect();
        let (flux, near_names) = Default::default();
        Self { cluster, providers, pruned, without_values, flux, near_names }
    }

    fn flux(&self) -> &Flux<'a> {
        self.flux.get_or_init(|| Flux::of(self.cluster))
    }

    fn missing_keys(
        &self,
        user: ClusterObject,
        reference: &Reference,
        provider: &Provider,
    ) -> Vec<Diagnostic> {
        let Reference { target, purpose, .. } = reference;
        let Some(keys) = reference.keys.first().and_then(|_| provider.keys()) else { return Vec::new() };
        let is_certain = self.cluster.view.is_complete || (*purpose == Purpose::Values && !keys.is_empty());
        // An empty object is often declared for something else to fill, or stands in for the real one in `--with`.
        let is_silent = || {
            (!is_certain && keys.is_empty())
                || self.providers.cluster_secret(self.cluster, target).is_some()
                // The release has a `render` error that says the same.
                || (*purpose == Purpose::Values
                    && self.flux().unit_of(user).is_some_and(|unit| unit.state == UnitState::Failed))
        };
        let absent = reference.keys.iter().filter(|(field, key)| !keys.contains(key) && user.knows(field));
        let diagnostics = absent.filter(|_| !is_silent()).map(|(field, key)| {
            let message = format!("{field}: {} {:?} has no key {key:?}", target.kind.kind, target.name);
            let diagnostic = missing(field, target, Some(key), message);
            let diagnostic =
                diagnostic.also_at(provider.object.index, FieldPath::default(), "the object that lacks it");
            match is_certain {
                true => diagnostic,
                false => diagnostic
                    .with_severity(Severity::Warning)
                    .with_help(["the Pod does not start, unless something else adds the key"]),
            }
        });
        diagnostics.collect()
    }

    fn missing_object(&self, user: ClusterObject, reference: &Reference) -> Option<Diagnostic> {
        let Reference { target, field, purpose, .. } = reference;
        let (view, in_base) = (self.cluster.view, self.pruned.get(target));
        let pruned = in_base.map(|it| it.object).or_else(|| self.pruned.cluster_secret(self.cluster, target));
        let proven = match proven_severity(view, pruned) {
            // `pruned_in_use` reports it.
            _ if *purpose == Purpose::Pod
                && !view.is_complete
                && in_base.is_some_and(|it| !it.is_indirect) =>
            {
                return None;
            }
            // Running Pods go on.
            Some(_) if *purpose == Purpose::Pod && !view.is_complete => Some(Severity::Warning),
            None if !is_from_gitops(user) => return None,
            proven => proven,
        };
        let near = self.near_names.get_or_init(|| NearNames::of(self.providers.targets())).near(target);
        let misplaced = self.misplaced_input(reference);
        let is_near = near.is_some() || misplaced.is_some();
        if (proven.is_none() && !is_near && *purpose != Purpose::HealthCheck)
            || self.may_exist(user, reference)
        {
            return None;
        }
        let maker = self.maker_of(user, reference);
        if proven.is_none() && maker.is_some() {
            return None;
        }
        let absence = format!("{field}: nothing provides {target}");
        let help = near.iter().map(|near| format!("did you mean {near}?"));
        let help = help.chain(misplaced.map(|other| format!("there is a {other}")));
        if let Some(units) = self.unrendered_providers(user, reference, is_near) {
            return Some(
                unproven(&absence, &units)
                    .with_help(help)
                    .about(&(&target.kind.kind, &target.name))
                    .on(field.clone()),
            );
        }
        let elsewhere = self
            .providers
            .in_any_namespace(target)
            .filter(|_| misplaced.is_none())
            .and_then(|provider| provider.object.namespace);
        let help = help
            .chain(elsewhere.map(|namespace| format!("the namespace {namespace} has one of that name")))
            .chain(maker.map(|maker| format!("an operator may make it for {maker}")))
            .chain(proven.is_none().then(|| "if it is made outside Git, pass it with --with".to_owned()));
        let diagnostic = missing(field, target, None, absence + &self.effect(user, *purpose))
            .with_severity(proven.filter(|_| maker.is_none()).unwrap_or(Severity::Warning))
            .with_help(help);
        Some(with_pruned(diagnostic, pruned))
    }

    /// What an entry of `valuesFrom` or `substituteFrom` would find, were it not for a wrong kind or namespace.
    fn misplaced_input(&self, Reference { target, purpose, .. }: &Reference) -> Option<ClusterObject<'a>> {
        if !matches!(purpose, Purpose::Values | Purpose::Variables) {
            return None;
        }
        let other_kind = if target.kind.kind == "Secret" { "ConfigMap" } else { "Secret" };
        let other = Target::new(("", other_kind), target.namespace.as_deref(), &target.name);
        // Tools such as reflector copy Secrets, and what they are told to copy, into other namespaces.
        let is_copied = |object: &ClusterObject| {
            ["reflect", "replicat"].iter().any(|sign| object.written.json.contains(sign))
        };
        let elsewhere = self.providers.in_any_namespace(target).map(|provider| provider.object);
        let elsewhere = elsewhere.filter(|object| object.written.kind == "ConfigMap" && !is_copied(object));
        self.providers.get(&other).map(|provider| provider.object).or(elsewhere)
    }

    /// Whether the target can be on the cluster although no document provides it under this name.
    fn may_exist(&self, user: ClusterObject, reference: &Reference) -> bool {
        let target = &reference.target;
        let identity = [&target.kind.group, &target.kind.kind, &target.name];
        // The server refuses a reference without a name.
        target.name.is_empty()
            || is_built_in(target)
            || identity.into_iter().chain(&target.namespace).any(|text| is_unknown_text(text))
            || !user.knows(&reference.field)
            || self.providers.may_have(target)
            || self.providers.cluster_secret(self.cluster, target).is_some()
            || (is_flux_group(&user.group_kind().group) && self.flux().expects_elsewhere(user, reference))
    }

    fn maker_of(&self, user: ClusterObject, reference: &Reference) -> Option<ClusterObject<'a>> {
        let Target { kind, namespace, name } = &reference.target;
        let operators = self.cluster.operators();
        let maker = operators.maker_of(namespace.as_deref(), name).filter(|maker| maker.index != user.index);
        maker.filter(|_| !is_flux_group(&kind.group))
    }

    fn unrendered_providers(
        &self,
        user: ClusterObject,
        Reference { target, purpose, .. }: &Reference,
        is_near: bool,
    ) -> Option<PossibleProviders<'c>> {
        // A Pod waits for what it needs, so a unit that is applied later may provide it.
        // What a deploy unit needs must come from a unit that does not wait for it.
        let step = UnitId::of(user.written);
        let units = self.cluster.unrendered().could_provide(target.namespace.as_deref(), step.as_ref())?;
        let source = FluxRef::to(user.written).filter(|_| *purpose == Purpose::SourceSecret);
        let is_input = matches!(purpose, Purpose::Values | Purpose::Variables | Purpose::SourceSecret);
        // Few charts hold Flux's objects or their inputs, so a typo is the likelier cause.
        let may_be_in_chart = !(is_near && (is_input || is_flux_group(&target.kind.group)));
        units.only(|unit| {
            let is_blocked = Some(unit) == step.as_ref() || self.without_values.contains(unit);
            (may_be_in_chart || !matches!(unit, UnitId::HelmRelease { .. }))
                && !(is_input && is_blocked)
                && source.as_ref().is_none_or(|source| !self.flux().needs_source(unit, source))
        })
    }

    /// Completes the message.
    fn effect(&self, user: ClusterObject, purpose: Purpose) -> String {
        let step = UnitId::of(user.written).and_then(|id| self.cluster.steps().get(&id));
        let retried = step.map(|step| format!("; {}", step.after_failure())).unwrap_or_default();
        match purpose {
            Purpose::Pod => String::new(),
            Purpose::Backend => ", so the requests for it fail".to_owned(),
            Purpose::ScaleTarget => ", so nothing is scaled".to_owned(),
            Purpose::Role => ", so the binding grants nothing".to_owned(),
            Purpose::Issuer => ", so the Certificate is never issued".to_owned(),
            Purpose::SourceSecret => ", so the source is never ready".to_owned(),
            // helm-controller fails before Helm runs, so remediation plays no part.
            Purpose::Values => {
                ", so the release is not installed or upgraded, and is retried until it exists".to_owned()
            }
            Purpose::Variables => format!(", so nothing is applied{retried}"),
            Purpose::HealthCheck => format!(", so the health check times out{retried}"),
        }
    }
}

fn missing(field: &FieldPath, target: &Target, key: Option<&str>, message: String) -> Diagnostic {
    Diagnostic::new(Rule::MissingReference, message)
        .about(&(&target.kind.kind, &target.name, key))
        .on(field.clone())
}
