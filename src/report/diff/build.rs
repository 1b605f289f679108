//! Makes the diff of one object.

use serde_json::Value;

use super::hidden::{HiddenFields, IgnoredFields};
use super::{masked_changes, versions};
use crate::manifest::{Object, Redactor, parse_json};
use crate::model::{
    Change, Checked, Document, ObjectResult, Operation, SkipReason, changes, rendered_secrets,
};
use crate::report::masking::{Mask, UnitSecrets};
use crate::report::model::{DiffAction, FieldChange, ObjectDiff, Verdict};
use crate::report::unit::UnitName;

/// A desired document, and what became of it.
pub(in crate::report) struct ChangedObject<'a> {
    pub index: usize,
    pub document: &'a Document,
    pub live: Option<&'a Document>,
    pub result: &'a ObjectResult,
    pub verdict: Verdict,
    /// The values that renderers put into either version.
    pub secrets: &'a Redactor,
}

pub(in crate::report) struct DiffBuilder<'a> {
    unit_secrets: &'a UnitSecrets<'a>,
    ignored: IgnoredFields,
    pub diffs: Vec<ObjectDiff>,
    /// How many changed fields were left out.
    pub hidden: usize,
}

impl<'a> DiffBuilder<'a> {
    pub fn new(ignored: &[String], unit_secrets: &'a UnitSecrets<'a>) -> Self {
        Self { unit_secrets, ignored: IgnoredFields::new(ignored), diffs: Vec::new(), hidden: 0 }
    }

    pub fn add_desired(&mut self, desired: ChangedObject) {
        let ChangedObject { index, document, live, result, verdict, secrets } = desired;
        let Some(object) = document.object() else { return };
        let hidden = HiddenFields::new(&self.ignored, object, &document.unstable);
        let live = live.and_then(Document::object);
        let mask = || self.unit_secrets.mask_of(object, live);
        let diff = |action| ObjectDiff {
            document: Some(index),
            ..heading(document, object, result.namespace.as_deref(), action, secrets)
        };
        let has_no_server = matches!(
            result.checks.create,
            Checked::NotChecked(SkipReason::MissingCrd | SkipReason::AggregatedApi)
        );
        let is_uncompared = has_no_server || verdict == Verdict::Rejected;
        let (mut found, mut new) = match (&result.changed_object, live) {
            (Some(json), _) if !result.changes.is_empty() => {
                (result.changes.clone(), parse_json(json.as_bytes()).unwrap_or_default())
            }
            // A reviewer still needs to see a change that the server gave no result for.
            (None, Some(old)) if is_uncompared => {
                (changes::between_results(old.value(), object.value()), object.value())
            }
            _ if result.operation == Operation::Create && (has_no_server || verdict == Verdict::Accepted) => {
                let mutated =
                    result.changed_object.as_ref().and_then(|json| parse_json(json.as_bytes()).ok());
                let new =
                    Some(for_reader(mutated.unwrap_or_else(|| object.value()), &mask(), &hidden, secrets));
                return self.diffs.push(ObjectDiff { new, ..diff(DiffAction::Create) });
            }
            _ => return,
        };
        let mask = mask();
        masked_changes::apply(&mut found, &new, &mask);
        let count = found.len();
        found.retain_mut(|change| hidden.trim(change));
        self.hidden += count - found.len();
        if found.is_empty() {
            return;
        }
        for value in found.iter_mut().flat_map(|change| change.old.iter_mut().chain(&mut change.new)) {
            secrets.redact_value(value);
        }
        changes::remove_bookkeeping(&mut new);
        let new = for_reader(new, &mask, &hidden, secrets);
        // The keys of the changes may hold Secret values too.
        let old = redacted(&versions::before(&new, &found), secrets);
        let changes = found.into_iter().map(|Change { path, old, new }| FieldChange {
            field: secrets.redact(&path.to_string()),
            old,
            new,
        });
        let action =
            if result.operation == Operation::Recreate { DiffAction::Recreate } else { DiffAction::Update };
        self.diffs.push(ObjectDiff {
            changes: changes.collect(),
            old: Some(old),
            new: Some(new),
            ..diff(action)
        });
    }

    pub fn add_removed(&mut self, document: &Document, namespace: Option<&str>) {
        let Some(object) = document.object() else { return };
        let secrets = rendered_secrets([document]);
        let hidden = HiddenFields::new(&self.ignored, object, &[]);
        let old = for_reader(object.value(), &self.unit_secrets.mask_of(object, None), &hidden, &secrets);
        self.diffs.push(ObjectDiff {
            old: Some(old),
            ..heading(document, object, namespace, DiffAction::Remove, &secrets)
        });
    }
}

fn heading(
    document: &Document,
    object: &Object,
    namespace: Option<&str>,
    action: DiffAction,
    secrets: &Redactor,
) -> ObjectDiff {
    let name = object.display_name().unwrap_or_default();
    ObjectDiff {
        run: 0,
        document: None,
        unit: document.unit_id().map(|id| UnitName::new(id, secrets)),
        kind: object.kind.clone(),
        namespace: namespace.map(|namespace| secrets.redact(namespace)),
        name: secrets.redact(name),
        action,
        changes: Vec::new(),
        old: None,
        new: None,
    }
}

fn for_reader(mut object: Value, mask: &Mask, hidden: &HiddenFields, secrets: &Redactor) -> Value {
    // The mask comes first, since a hidden field such as `kind` may be what marks a Secret.
    mask.apply(&mut object);
    hidden.remove_from(&mut object);
    redacted(&object, secrets)
}

fn redacted(object: &Value, secrets: &Redactor) -> Value {
    parse_json(secrets.redact_json(object.to_string().into()).as_bytes()).unwrap_or_default()
}
