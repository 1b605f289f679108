//! Answers the lookups of policies from the inputs.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::code;
use super::lookup::{Lookup, Unanswerable};
use super::matching::Review;
use crate::manifest::{GroupKind, Object, SYSTEM_NAMESPACES, ServedKind};
use crate::policies::admission::{Admission, ClusterObject};
use crate::policies::findings::is_named_in;
use crate::policies::request::holds_secret_values;

/// Each request carries its own copy of what it may look up.
const MAX_LOOKUP_BYTES: usize = 1 << 20;

/// The plurals by which the API names kinds.
pub(super) struct Plurals(HashMap<GroupKind, String>);

impl Plurals {
    pub fn new<'a>(objects: impl Iterator<Item = &'a Object>) -> Self {
        Self(objects.filter_map(ServedKind::of).map(|kind| (kind.group_kind, kind.plural)).collect())
    }

    /// Without a CRD, the rule that the built-in kinds follow.
    pub fn of(&self, group_kind: &GroupKind) -> String {
        let kind = group_kind.kind.to_lowercase();
        self.0.get(group_kind).cloned().unwrap_or_else(|| match kind.strip_suffix('y') {
            Some(start) if !start.ends_with(['a', 'e']) => format!("{start}ies"),
            _ if kind == "endpoints" => kind.clone(),
            _ if kind.ends_with('s') => format!("{kind}es"),
            _ => format!("{kind}s"),
        })
    }
}

/// The objects of the kinds that policies look up, by group and resource.
pub(super) struct Context<'a> {
    admission: &'a Admission<'a>,
    objects: HashMap<(String, String), Vec<(ClusterObject<'a>, Value)>>,
}

impl<'a> Context<'a> {
    pub fn new<'l>(admission: &'a Admission<'a>, lookups: impl Iterator<Item = &'l Lookup>) -> Self {
        let mut objects: HashMap<_, _> = lookups
            .map(|lookup| ((lookup.group().to_owned(), lookup.resource.clone()), Vec::new()))
            .collect();
        if !objects.is_empty() {
            let plurals = Plurals::new(admission.view.inputs.objects());
            for object in &admission.objects {
                let group_kind = object.written.group_kind();
                if let Some(found) = objects.get_mut(&(group_kind.group.clone(), plurals.of(&group_kind))) {
                    found.push((*object, admission.stored(*object).unwrap_or_else(|| object.value())));
                }
            }
        }
        Self { admission, objects }
    }

    /// Adds all that `lookup` may ask for to `table`. `source` is the text of the rule that asks.
    pub fn answer(
        &self,
        lookup: &Lookup,
        source: &str,
        review: &Review,
        table: &mut Map<String, Value>,
    ) -> Result<(), Unanswerable> {
        let (request, own_namespace) = (review.request, review.namespace_name());
        let (namespace, name) = (lookup.namespace.resolve(own_namespace), lookup.name.resolve(own_namespace));
        let all = &self.objects[&(lookup.group().to_owned(), lookup.resource.clone())];
        let is_across_namespaces = lookup.is_list() && namespace == Some("");
        let (mut found, mut bytes) = (Vec::new(), 0);
        for (object, value) in all {
            let its_namespace = object.namespace.unwrap_or_default();
            if (namespace.is_some_and(|wanted| wanted != its_namespace) && !is_across_namespaces)
                || (name.is_some_and(|wanted| wanted != object.name()) && !lookup.is_list())
            {
                continue;
            }
            // At admission the cluster holds the old version of the object itself, or none.
            let is_own = object.is(review.group_kind.as_strs())
                && (object.namespace, object.name()) == (request.namespace(), request.name());
            let Some(value) = (if is_own { request.old.as_ref() } else { Some(value) }) else { continue };
            require_known(*object, source)?;
            bytes += object.written.json.len();
            found.push((its_namespace, object.name(), value));
        }
        if bytes > MAX_LOOKUP_BYTES {
            return Err(format!(
                "it reads {lookup}, which is over the limit of {} MiB",
                MAX_LOOKUP_BYTES >> 20
            ));
        }
        if !lookup.is_list() {
            table.extend(
                found.iter().map(|(namespace, name, value)| (lookup.key(namespace, name), (*value).clone())),
            );
            let name = name.unwrap_or(own_namespace);
            if lookup.resource == "namespaces"
                && request.namespace().is_some()
                && self.admission.knows_namespace(name)
            {
                table.entry(lookup.key("", name)).or_insert_with(|| self.admission.namespace(name));
            }
        } else if self.admission.view.is_complete || !all.is_empty() {
            let supplied = self.admission.of_kind(("", "Namespace")).map(|one| one.name());
            let every = || {
                supplied
                    .chain(SYSTEM_NAMESPACES)
                    .chain([own_namespace])
                    .chain(found.iter().map(|one| one.0))
                    .collect()
            };
            for listed in namespace.map_or_else(every, |one| vec![one]) {
                let items =
                    found.iter().filter(|one| is_across_namespaces || one.0 == listed).map(|one| one.2);
                table
                    .entry(lookup.key(listed, ""))
                    .or_insert_with(|| json!({"metadata": {}, "items": items.collect::<Vec<_>>()}));
            }
        }
        Ok(())
    }
}

/// A policy gets no Secret value but those of the object under review.
fn require_known(object: ClusterObject, source: &str) -> Result<(), Unanswerable> {
    let (kind, name) = (&object.written.kind, object.name());
    let reads_values = !object.written.holds_secrets || code::words(source).any(|word| word == "data");
    if reads_values && holds_secret_values(object.document) {
        return Err(format!("it may read the Secret values in {kind} {name}, which no policy is given"));
    }
    match object.placeholders().iter().find(|unknown| is_named_in(&unknown.path, source)) {
        Some(unknown) => {
            Err(format!("it may read {} of {kind} {name}, whose value is not known", unknown.path))
        }
        None => Ok(()),
    }
}
