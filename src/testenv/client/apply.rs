//! Creates and updates an object the way the user's own tool would.

use serde_json::{Value, json};

use super::error::ApiError;
use super::patch;
use super::requests::{Client, Effect, PatchKind};
use super::response::Response;
use super::schema::Schema;
use crate::manifest::{LAST_APPLIED, parse_json};
use crate::model::{ApplyMethod, ObjectRef, Patching};

impl ApplyMethod {
    /// Whether a create is a POST.
    pub fn posts(self, object_ref: &ObjectRef) -> bool {
        self != Self::ServerSide
            || object_ref.resource.patching == Patching::Never
            || object_ref.path().is_none()
    }

    /// The body that this method's tool would POST.
    pub fn create_body(self, object: &Value) -> Value {
        let mut body = object.clone();
        if self == Self::Kubectl {
            annotate(&mut body);
            prune_nulls(&mut body);
        }
        if let Some(metadata) = body.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.retain(|field, value| field != "resourceVersion" || !value.is_string());
        }
        body
    }
}

impl Client {
    /// Creates `object`, which the server does not hold.
    pub async fn create(
        &self,
        method: ApplyMethod,
        object_ref: &ObjectRef,
        object: &Value,
        effect: Effect,
    ) -> Result<Response, ApiError> {
        if method.posts(object_ref) {
            self.post(object_ref, &method.create_body(object), effect).await
        } else {
            self.patch(object_ref, PatchKind::Apply, object, effect).await
        }
    }

    /// Changes the stored object to `object`. `previous` is what the same tool applied last.
    pub async fn update(
        &self,
        method: ApplyMethod,
        object_ref: &ObjectRef,
        previous: &Value,
        object: &Value,
        effect: Effect,
    ) -> Result<Response, ApiError> {
        let Some(path) = object_ref.path().filter(|_| method != ApplyMethod::ServerSide) else {
            return self.create(method, object_ref, object, effect).await;
        };
        let stored = self.get(&path).await?;
        if !stored.is_success() {
            return self.create(method, object_ref, object, effect).await;
        }
        let current = stored.object();
        let (original, mut modified) = match method {
            ApplyMethod::Kubectl => (last_applied(&current), object.clone()),
            _ => (previous.clone(), object.clone()),
        };
        match method {
            ApplyMethod::Kubectl => annotate(&mut modified),
            ApplyMethod::Replace => {
                modified["metadata"]["resourceVersion"] = current["metadata"]["resourceVersion"].clone();
                return self.put(object_ref, &modified, effect).await;
            }
            ApplyMethod::Helm3 | ApplyMethod::ServerSide => {}
        }
        if object_ref.resource.patching == Patching::Strategic {
            let patch =
                patch::three_way(&original, &modified, &current, &self.schema(&object_ref.resource).await?);
            return self.patch(object_ref, PatchKind::Strategic, &patch, effect).await;
        }
        let current = if method == ApplyMethod::Helm3 { &original } else { &current };
        let patch = patch::three_way(&original, &modified, current, &Schema::default());
        self.patch(object_ref, PatchKind::Merge, &patch, effect).await
    }
}

fn last_applied(stored: &Value) -> Value {
    let text = stored["metadata"]["annotations"][LAST_APPLIED].as_str().unwrap_or("{}");
    parse_json(text.as_bytes()).unwrap_or_else(|_| json!({}))
}

fn annotate(object: &mut Value) {
    let Some(metadata) = object.get_mut("metadata").filter(|metadata| metadata.is_object()) else { return };
    if metadata["annotations"].is_null() {
        metadata["annotations"] = json!({});
    }
    let Some(annotations) = metadata["annotations"].as_object_mut() else { return };
    annotations.shift_remove(LAST_APPLIED);
    // Go escapes these three, which counts towards the limit on annotations.
    let copy = object.to_string().replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    object["metadata"]["annotations"][LAST_APPLIED] = format!("{copy}\n").into();
}

/// kubectl reads a null as "delete", so it leaves nulls out of what it creates.
fn prune_nulls(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|_, value| !value.is_null());
            map.values_mut().for_each(prune_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(prune_nulls),
        _ => {}
    }
}
