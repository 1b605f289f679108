//! Which requests a rule may match.
//!
//! For a classic rule this only rules requests out, and Kyverno decides. For a policy in CEL it is exact, because
//! `kyverno apply` takes every request for a create, and gives every object a namespace.

use serde_json::Value;

use super::language::Language;
use super::policy::{Policy, PolicyRule};
use super::{code, wildcard};
use crate::manifest::{GroupKind, items, placeholder, text};
use crate::model::kyverno::{filters, group_and_kind};
use crate::model::{LabelSelector, Workload};
use crate::policies::admission::{Admission, NAME_LABEL};
use crate::policies::request::Request;

/// A request with what matching needs of its namespace.
pub(super) struct Review<'a> {
    pub request: &'a Request,
    pub group_kind: GroupKind,
    pub workload: Option<Workload>,
    /// The Namespace that selectors are matched with, which for a Namespace is the object itself.
    pub namespace: Option<Value>,
    is_namespace_supplied: bool,
}

/// Why it is not known whether a selector matches. It completes "was not evaluated: ".
pub(super) type Undecided = String;

impl<'a> Review<'a> {
    pub fn new(admission: &Admission, request: &'a Request) -> Self {
        let group_kind = request.group_kind();
        let own = (group_kind.as_strs() == ("", "Namespace")).then(|| request.object.clone());
        Self {
            request,
            workload: Workload::of(&group_kind),
            group_kind,
            namespace: own.or_else(|| request.namespace().map(|name| admission.namespace(name))),
            is_namespace_supplied: request.namespace().is_none_or(|name| admission.knows_namespace(name)),
        }
    }

    pub fn namespace_name(&self) -> &str {
        self.namespace.as_ref().map_or("", |namespace| text(&namespace["metadata"]["name"]))
    }

    /// Why a policy that reads the whole Namespace cannot be evaluated.
    pub fn unknown_namespace(&self) -> Option<Undecided> {
        let name = self.namespace_name();
        if !self.is_namespace_supplied {
            return Some(format!("it reads the Namespace {name}, which was not supplied"));
        }
        let has_placeholder =
            self.namespace.as_ref().is_some_and(|namespace| placeholder::is_in(&namespace.to_string()));
        has_placeholder.then(|| format!("it reads the Namespace {name}, in which a value is not known"))
    }

    /// An absent selector selects all, and every selector selects an object without a namespace.
    pub fn is_in_selected_namespace(&self, selector: &Value) -> Result<bool, Undecided> {
        let Some(namespace) = self.namespace.as_ref().filter(|_| !selector.is_null()) else {
            return Ok(true);
        };
        let (labels, parsed) = (&namespace["metadata"]["labels"], LabelSelector::parse(selector).ok());
        if let Some(decided) =
            parsed.as_ref().and_then(|parsed| parsed.decided_by(NAME_LABEL, self.namespace_name()))
        {
            return Ok(decided);
        }
        let is_read_and_unknown = |(key, value): (&String, &Value)| {
            placeholder::is_in(text(value))
                && code::text_of(selector).lines().any(|line| wildcard::matches(line, key))
        };
        let is_known =
            self.is_namespace_supplied && !labels.as_object().into_iter().flatten().any(is_read_and_unknown);
        match self.unknown_namespace().filter(|_| !is_known) {
            Some(why) => Err(why),
            None => Ok(parsed.is_some_and(|parsed| parsed.matches(labels))),
        }
    }

    /// Whether the selector matches the new version of the object or the old one.
    pub fn is_selected_by(&self, selector: &Value) -> bool {
        let selects = |object: &Value| {
            LabelSelector::parse(selector).is_ok_and(|parsed| parsed.matches(&object["metadata"]["labels"]))
        };
        selects(&self.request.object) || self.request.old.as_ref().is_some_and(selects)
    }
}

/// `Err` if the rule may match, but the engine's answer cannot be relied on.
pub(super) fn may_match(policy: &Policy, rule: &PolicyRule, review: &Review) -> Result<bool, Undecided> {
    let is_near = policy.namespace.is_none_or(|own| review.request.namespace() == Some(own));
    let is_extended = review.workload.is_some_and(|workload| policy.autogen.contains(&workload));
    let matches = match policy.language {
        _ if !is_near => false,
        Language::Classic => may_match_classic(&rule.body, review, is_extended)?,
        Language::Cel => matches_constraints(&rule.body["matchConstraints"], review, is_extended)?,
    };
    match review.namespace.is_some() && matches && rule.source.contains("namespaceObject") {
        true => review.unknown_namespace().map_or(Ok(true), Err),
        false => Ok(matches),
    }
}

/// The cluster sends Kyverno the object in the version that a rule names.
const OTHER_VERSION: &str =
    "it names only another API version, to which the cluster would convert the object";

fn may_match_classic(rule: &Value, review: &Review, is_extended: bool) -> Result<bool, Undecided> {
    let is_in_scope = |filter: &&Value| {
        wildcard::allows(&filter["namespaces"], review.namespace_name())
            && wildcard::allows(&filter["operations"], review.request.operation())
    };
    let kinds = filters(&rule["match"]).filter(is_in_scope).flat_map(|filter| items(&filter["kinds"]));
    // For each entry that names the kind, whether it takes this version too.
    let takes_version = kinds.map(text).filter_map(|entry| match group_and_kind(entry)? {
        (_, "Pod") if is_extended => Some(true),
        selected => selects_kind(selected, &review.group_kind)
            .then(|| version_of(entry).is_none_or(|version| version == review.request.version())),
    });
    let Some(takes_version) = takes_version.max() else { return Ok(false) };
    for filter in filters(&rule["match"]).chain(filters(&rule["exclude"])) {
        review.is_in_selected_namespace(&filter["namespaceSelector"])?;
    }
    if takes_version { Ok(true) } else { Err(OTHER_VERSION.into()) }
}

/// The version in `version/Kind` or `group/version/Kind`.
fn version_of(entry: &str) -> Option<&str> {
    entry
        .split('/')
        .find(|part| part.strip_prefix('v').is_some_and(|rest| rest.starts_with(char::is_numeric)))
}

pub(super) fn selects_kind((group, kind): (&str, &str), group_kind: &GroupKind) -> bool {
    wildcard::matches(group, &group_kind.group) && wildcard::matches(kind, &group_kind.kind)
}

fn matches_constraints(constraints: &Value, review: &Review, is_extended: bool) -> Result<bool, Undecided> {
    let request = review.request;
    let has = |list: &Value, word: &str| items(list).iter().any(|item| item == "*" || item == word);
    let has_version = |rule: &Value| is_extended || has(&rule["apiVersions"], request.version());
    let takes = |rule: &&Value| {
        let names_resource =
            |item: &Value| ["*", &request.resource].contains(&text(item).trim_end_matches("/*"));
        let other_scope = if request.namespace().is_some() { "Cluster" } else { "Namespaced" };
        let has_kind = has(&rule["apiGroups"], &review.group_kind.group)
            && (has_version(rule) || constraints["matchPolicy"] != "Exact")
            && items(&rule["resources"]).iter().any(names_resource);
        (has_kind || is_extended)
            && has(&rule["operations"], request.operation())
            && rule["scope"] != other_scope
            && (items(&rule["resourceNames"]).is_empty() || has(&rule["resourceNames"], request.name()))
    };
    let rules = |key: &str| items(&constraints[key]).iter().filter(takes);
    let Some(takes_version) = rules("resourceRules").map(has_version).max() else { return Ok(false) };
    let matches = rules("excludeResourceRules").next().is_none()
        && review.is_selected_by(&constraints["objectSelector"])
        && review.is_in_selected_namespace(&constraints["namespaceSelector"])?;
    if matches && !takes_version { Err(OTHER_VERSION.into()) } else { Ok(matches) }
}
