//! Which requests a rule may match.
//!
//! For a classic rule this only rules requests out, and Kyverno decides. For a policy in CEL it is exact, because
//! `kyverno apply` takes every request for a create, and gives every object a namespace.

use serde_json::Value;

use super::language::Language;
use super::policy::{Policy, PolicyRule};
use super::{code, wildcard};
use crate::manifest::{GroupKind, items, placeholder, text};
use crate::model::kyverno::{filters, kinds_of};
use crate::model::{LabelSelector, Workload};
use crate::policies::admission::{Admission, NAME_LABEL};
use crate::policies::request::Request;

/// A request with what matching needs of its namespace.
pub(super) struct Subject<'a> {
    pub request: &'a Request,
    pub group_kind: GroupKind,
    pub workload: Option<Workload>,
    /// The Namespace that selectors are matched with, which for a Namespace is the object itself.
    pub namespace: Option<Value>,
    is_namespace_supplied: bool,
}

/// Why it is not known whether a selector matches. It completes "was not evaluated: ".
pub(super) type Undecided = String;

impl<'a> Subject<'a> {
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

    pub fn operation(&self) -> &'static str {
        if self.request.old.is_some() { "UPDATE" } else { "CREATE" }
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

    /// Whether the selector matches the new version of the object, and whether it matches the old one.
    pub fn versions_selected_by(&self, selector: &Value) -> (bool, bool) {
        let selects = |object: &Value| {
            LabelSelector::parse(selector).is_ok_and(|parsed| parsed.matches(&object["metadata"]["labels"]))
        };
        (selects(&self.request.object), self.request.old.as_ref().is_some_and(selects))
    }
}

/// `Err` if the rule may match, but the engine's answer cannot be relied on.
pub(super) fn may_match(policy: &Policy, rule: &PolicyRule, subject: &Subject) -> Result<bool, Undecided> {
    let is_near = policy.namespace.is_none_or(|own| subject.request.namespace() == Some(own));
    let is_extended = subject.workload.is_some_and(|workload| policy.autogen.contains(&workload));
    let matches = match policy.language {
        _ if !is_near => false,
        Language::Classic => may_match_classic(&rule.body, subject, is_extended)?,
        Language::Cel => matches_constraints(&rule.body["matchConstraints"], subject, is_extended)?,
    };
    match subject.namespace.is_some() && matches && rule.source.contains("namespaceObject") {
        true => subject.unknown_namespace().map_or(Ok(true), Err),
        false => Ok(matches),
    }
}

fn may_match_classic(rule: &Value, subject: &Subject, is_extended: bool) -> Result<bool, Undecided> {
    let takes = |filter: &Value| {
        let has_kind = kinds_of(filter).any(|selected| {
            selects_kind(selected, &subject.group_kind) || (is_extended && selected.1 == "Pod")
        });
        has_kind
            && wildcard::allows(&filter["namespaces"], subject.namespace_name())
            && wildcard::allows(&filter["operations"], subject.operation())
    };
    if !filters(&rule["match"]).any(takes) {
        return Ok(false);
    }
    for filter in filters(&rule["match"]).chain(filters(&rule["exclude"])) {
        subject.is_in_selected_namespace(&filter["namespaceSelector"])?;
    }
    // A cluster also matches the old version, which `kyverno apply` cannot be given.
    if filters(&rule["match"])
        .any(|filter| subject.versions_selected_by(&filter["selector"]) == (false, true))
    {
        return Err("its selector matches only the old version of the object".into());
    }
    Ok(true)
}

pub(super) fn selects_kind((group, kind): (&str, &str), group_kind: &GroupKind) -> bool {
    wildcard::matches(group, &group_kind.group) && wildcard::matches(kind, &group_kind.kind)
}

fn matches_constraints(constraints: &Value, subject: &Subject, is_extended: bool) -> Result<bool, Undecided> {
    let request = subject.request;
    let has = |list: &Value, word: &str| items(list).iter().any(|item| item == "*" || item == word);
    let takes = |rule: &Value| {
        let version = text(&request.object["apiVersion"]).rsplit('/').next().unwrap_or_default();
        let names_resource =
            |item: &Value| ["*", &request.resource].contains(&text(item).trim_end_matches("/*"));
        let other_scope = if request.namespace().is_some() { "Cluster" } else { "Namespaced" };
        let has_kind = has(&rule["apiGroups"], &subject.group_kind.group)
            && (has(&rule["apiVersions"], version) || constraints["matchPolicy"] != "Exact")
            && items(&rule["resources"]).iter().any(names_resource);
        (has_kind || is_extended)
            && has(&rule["operations"], subject.operation())
            && rule["scope"] != other_scope
            && (items(&rule["resourceNames"]).is_empty() || has(&rule["resourceNames"], request.name()))
    };
    Ok(items(&constraints["resourceRules"]).iter().any(takes)
        && !items(&constraints["excludeResourceRules"]).iter().any(takes)
        && subject.versions_selected_by(&constraints["objectSelector"]) != (false, false)
        && subject.is_in_selected_namespace(&constraints["namespaceSelector"])?)
}
