//! Makes an object that the server returned fit for `--diff` and `--defaulted`.

use serde_json::Value;

use super::admitted;
use super::validate::Validator;
use crate::manifest::{FieldPath, items, parse_json, secret};
use crate::model::{ApplyEffect, Change, KindClass, changes};
use crate::testenv::{ApiError, Effect};

/// The fields of an `ObjectResult` that come from the returned object. They have the user's own cluster IPs, and no
/// Secret values.
#[derive(Default)]
pub(super) struct Returned {
    pub changes: Vec<Change>,
    pub changed_object: Option<String>,
    pub defaulted: Option<String>,
}

pub(super) fn changes_and_defaulted(validator: &Validator, mut returned: Value) -> Returned {
    let (context, object) = (validator.context(), validator.object());
    let restore_addresses = |value: &mut Value| {
        if object.class == KindClass::Service {
            context.plan.setup.allocations.restore(value);
        }
    };
    restore_addresses(&mut returned);
    let (mut found, mut changed_object) = (Vec::new(), None);
    let before = validator
        .seeded
        .before
        .as_ref()
        .filter(|_| context.wants_diff && validator.step.effect != ApplyEffect::Ignored);
    if let Some(mut before) = before.and_then(|json| parse_json::<Value>(json.as_bytes()).ok()) {
        restore_addresses(&mut before);
        let mut after = returned.clone();
        for path in chosen_by_our_server(validator, &before, &after) {
            path.remove(&mut before);
            path.remove(&mut after);
        }
        found = changes::between_results(before, after.clone());
        if object.written.holds_secrets {
            found = found.into_iter().map(Change::masked).collect();
            secret::mask_for_reading(&mut after);
        }
        changes::remove_bookkeeping(&mut after);
        changed_object = (!found.is_empty()).then(|| after.to_string());
    }
    let defaulted = context.wants_defaulted.then(|| {
        if object.written.holds_secrets {
            secret::mask_values(&mut returned);
        }
        // These belong to our server, and a uid would make another server refuse the object.
        for field in ["uid", "resourceVersion", "creationTimestamp"] {
            FieldPath::of("metadata").key(field).remove(&mut returned);
        }
        returned.to_string()
    });
    Returned { changes: found, changed_object, defaulted }
}

/// A new object as the server returned it, if a webhook has changed it. Otherwise the diff shows it as it is written.
pub(super) async fn mutated_create(
    validator: &Validator<'_>,
    returned: &Value,
) -> Result<Option<String>, ApiError> {
    let (context, object) = (validator.context(), validator.object());
    if !context.wants_diff || !context.plan.setup.webhooks.mutates() {
        return Ok(None);
    }
    // The webhooks leave this user's requests alone.
    let client = context.cluster.client.for_setup().with_unknown_fields(object.apply.unknown_fields);
    let plain =
        client.create(object.apply.method, &object.reference, &validator.body.value, Effect::DryRun).await?;
    let comparable = |mut value: Value| {
        if object.class == KindClass::Service {
            context.plan.setup.allocations.restore(&mut value);
        }
        chosen_by_our_server(validator, &value, &value).iter().for_each(|path| drop(path.remove(&mut value)));
        let json = admitted::repeatable(value, object.reference.name.is_some());
        let mut value: Value = parse_json(json.as_bytes()).unwrap_or_default();
        changes::remove_bookkeeping(&mut value);
        value
    };
    let mut mutated = comparable(returned.clone());
    if plain.is_success() && comparable(plain.object()) == mutated {
        return Ok(None);
    }
    if object.written.holds_secrets {
        secret::mask_for_reading(&mut mutated);
    }
    Ok(Some(mutated.to_string()))
}

/// The fields that neither version sets, and whose values here say nothing about a real cluster's.
fn chosen_by_our_server(validator: &Validator, before: &Value, after: &Value) -> Vec<FieldPath> {
    let spec = FieldPath::of("spec");
    let groups = match validator.object().class {
        KindClass::Pvc => vec![vec![spec.key("storageClassName")], vec![spec.key("volumeName")]],
        KindClass::Service => {
            let ports = [before, after].map(|service| items(&service["spec"]["ports"]).len());
            let ports =
                (0..ports[0].max(ports[1])).map(|index| spec.key("ports").index(index).key("nodePort"));
            vec![
                vec![spec.key("clusterIP"), spec.key("clusterIPs")],
                ports.collect(),
                vec![spec.key("healthCheckNodePort")],
            ]
        }
        _ => return Vec::new(),
    };
    let previous = validator
        .context()
        .plan
        .previous_of(validator.step)
        .map(|live| live.object.written.value())
        .unwrap_or_default();
    let is_written = |path: &FieldPath| {
        [&previous, &validator.body.value]
            .iter()
            .filter_map(|object| path.get(object))
            .any(|value| !value.is_null() && *value != "")
    };
    groups.into_iter().filter(|group| !group.iter().any(is_written)).flatten().collect()
}
