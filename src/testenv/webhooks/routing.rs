//! How a stored webhook is changed, so that the server calls its program or does not call it at all.

use base64::prelude::*;
use serde_json::{Value, json};

use crate::manifest::items;
use crate::model::{ServiceRef, WebhookClient};

/// The name of the match condition that keeps the server from calling a webhook.
const NO_PROGRAM: &str = "dryrun.invalid/no-program";

/// Leads a webhook of `object` to `stand_in`, whose certificate `authority` has signed.
///
/// It keeps a `service`. With a `url` in its place, applying the manifest again would leave both, which is invalid.
pub(super) fn lead_to(object: &mut Value, client: &WebhookClient, stand_in: &ServiceRef, authority: &str) {
    let Some(webhook) = client.field.get_mut(object) else { return };
    let config = &mut webhook["clientConfig"];
    config["service"]["namespace"] = stand_in.namespace.as_str().into();
    config["service"]["name"] = stand_in.name.as_str().into();
    config["caBundle"] = BASE64_STANDARD.encode(authority).into();
    if client.name.is_some() {
        // A program that does not answer must not let an object pass.
        webhook["failurePolicy"] = "Fail".into();
        if let Some(conditions) = webhook.get_mut("matchConditions").and_then(Value::as_array_mut) {
            conditions.retain(|condition| condition["name"] != NO_PROGRAM);
        }
    }
}

/// Makes an admission webhook of `configuration` match no request.
pub(crate) fn switch_off(configuration: &mut Value, client: &WebhookClient) {
    let Some(webhook) = client.field.get_mut(configuration).filter(|_| client.name.is_some()) else { return };
    let conditions = items(&webhook["matchConditions"]);
    if !conditions.iter().any(|condition| condition["name"] == NO_PROGRAM) {
        let never = json!({"name": NO_PROGRAM, "expression": "false"});
        webhook["matchConditions"] = conditions.iter().cloned().chain([never]).collect();
    }
}
