//! How Kyverno is installed: which requests it ignores, and whether it honours exceptions.

use serde_json::Value;

use super::matching::{Review, Undecided, selects_kind};
use super::wildcard;
use crate::manifest::{items, text};
use crate::model::kyverno::{KyvernoKind, admission_container, group_and_kind};
use crate::policies::admission::ClusterObject;

/// Those of the chart, apart from Kyverno's own namespace and objects:
/// <https://github.com/kyverno/kyverno/blob/v1.17.1/charts/kyverno/values.yaml>
const DEFAULT_FILTERS: &str = "[*,kube-system,*][*,kube-public,*][*,kube-node-lease,*][Event,*,*][Node,*,*]\
    [APIService,*,*][TokenReview,*,*][SubjectAccessReview,*,*][SelfSubjectAccessReview,*,*][Binding,*,*][ReplicaSet,*,*]";

pub(super) struct Settings {
    /// The patterns of `resourceFilters` for the kind, the namespace and the name.
    filters: Vec<[String; 3]>,
    /// The selectors of its webhooks.
    webhooks: Value,
    /// Those of the webhook for the classic policies that have none of their own.
    pub match_conditions: Value,
    excluded_users: Vec<String>,
    excluded_groups: Vec<String>,
    /// The controller's arguments, if its Deployment was supplied.
    arguments: Option<Vec<String>>,
}

impl Settings {
    pub fn of(objects: &[(KyvernoKind, ClusterObject)]) -> Self {
        let find = |wanted| objects.iter().find(|(kind, _)| *kind == wanted).map(|(_, object)| *object);
        let (controller, configuration) = (find(KyvernoKind::Controller), find(KyvernoKind::Configuration));
        let data = configuration.map_or(Value::Null, |object| object.value()["data"].take());
        let own_namespace = controller.and_then(|object| object.namespace).unwrap_or("kyverno");
        let defaults = format!("{DEFAULT_FILTERS}[*,{own_namespace},*]");
        let webhooks: Value = serde_json::from_str(text(&data["webhooks"])).unwrap_or_default();
        let list = |key: &str| text(&data[key]).split(',').map(|item| item.trim().to_owned()).collect();
        let container = controller.and_then(|object| admission_container(object.written));
        Self {
            filters: parse_filters(if configuration.is_some() {
                text(&data["resourceFilters"])
            } else {
                &defaults
            }),
            // Before Kyverno 1.13 this was a list.
            webhooks: webhooks.get(0).unwrap_or(&webhooks).clone(),
            match_conditions: serde_json::from_str(text(&data["matchConditions"])).unwrap_or_default(),
            excluded_users: list("excludeUsernames"),
            excluded_groups: list("excludeGroups"),
            arguments: container
                .map(|one| items(&one["args"]).iter().map(|word| text(word).to_owned()).collect()),
        }
    }

    /// Whether Kyverno's webhooks get the request and act on it.
    pub fn acts_on(&self, review: &Review) -> Result<bool, Undecided> {
        let (request, user) = (review.request, &review.request.user);
        let is_filtered = self.filters.iter().any(|[kind, namespace, name]| {
            group_and_kind(kind).is_some_and(|selected| selects_kind(selected, &review.group_kind))
                && wildcard::matches(namespace, review.namespace_name())
                && wildcard::matches(name, request.name())
        });
        let is_excluded = is_listed(&self.excluded_users, std::slice::from_ref(&user.name))
            || is_listed(&self.excluded_groups, &user.groups);
        Ok(request.reaches_webhooks()
            && !is_filtered
            && !is_excluded
            && review.is_selected_by(&self.webhooks["objectSelector"])
            && review.is_in_selected_namespace(&self.webhooks["namespaceSelector"])?)
    }

    /// Why the exceptions in `namespace` have no effect.
    pub fn ignores_exceptions_in(&self, namespace: &str) -> Option<String> {
        self.arguments.as_ref()?;
        if !self.is_on("enablePolicyException") {
            return Some("Kyverno runs without --enablePolicyException".into());
        }
        let only = self.argument("exceptionNamespace").filter(|only| !["", "*", namespace].contains(only))?;
        Some(format!("Kyverno reads exceptions only in the namespace {only}"))
    }

    pub fn ignores_errors(&self) -> bool {
        self.is_on("forceFailurePolicyIgnore")
    }

    fn is_on(&self, flag: &str) -> bool {
        matches!(self.argument(flag), Some("" | "true"))
    }

    fn argument(&self, flag: &str) -> Option<&str> {
        self.arguments.as_ref()?.iter().rev().find_map(|word| {
            let (name, value) = word.split_once('=').unwrap_or((word, ""));
            (name.trim_start_matches('-') == flag).then_some(value)
        })
    }
}

/// A pattern that starts with `!` takes names off the list.
fn is_listed(patterns: &[String], names: &[String]) -> bool {
    let has = |pattern: &str| names.iter().any(|name| wildcard::matches(pattern, name));
    patterns.iter().any(|pattern| has(pattern))
        && !patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')).any(has)
}

fn parse_filters(list: &str) -> Vec<[String; 3]> {
    let filters = list.split('[').filter_map(|filter| Some(filter.split_once(']')?.0));
    let parse = |filter: &str| {
        let mut parts = filter.split(',').map(str::trim);
        [(); 3].map(|()| parts.next().unwrap_or_default().to_owned())
    };
    filters.map(parse).collect()
}
