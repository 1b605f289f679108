//! Creates and updates an object the way the user's own tool would.

use std::fmt;
use std::str::FromStr;

use serde_json::{Value, json};

use super::client::PatchKind;
use super::{Address, Answer, Client, Effect, Fault, Patching, Schema, patch};
use crate::manifest::parse_json;
use crate::manifest::secret::LAST_APPLIED;

/// The tool whose way of applying is imitated. They do not all accept the same objects.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ApplyMode {
    /// Server-side apply: Flux, Helm 4 and `kubectl apply --server-side`.
    #[default]
    Server,
    /// `kubectl apply`.
    Client,
    /// `kubectl apply`, changed by each object's Argo CD sync options.
    ArgoCd,
    /// Helm 3.
    Helm3,
}

impl fmt::Display for ApplyMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Server => "server",
            Self::Client => "client",
            Self::ArgoCd => "argocd",
            Self::Helm3 => "helm3",
        })
    }
}

impl FromStr for ApplyMode {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let mut modes = [Self::Server, Self::Client, Self::ArgoCd, Self::Helm3].into_iter();
        modes.find(|mode| mode.to_string() == name).ok_or("expected server, client, argocd or helm3")
    }
}

/// The requests by which one object is applied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Method {
    ServerSide,
    /// POST with the last-applied annotation, then a three-way patch.
    Kubectl,
    /// POST, then a three-way patch; two-way for a custom resource.
    Helm3,
    /// POST, then PUT.
    Replace,
}

impl Method {
    /// Whether a create is a POST.
    pub fn posts(self, address: &Address) -> bool {
        self != Self::ServerSide || address.resource.patching == Patching::Never || address.path().is_none()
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
        method: Method,
        address: &Address,
        object: &Value,
        effect: Effect,
    ) -> Result<Answer, Fault> {
        if method.posts(address) {
            self.post(address, &method.create_body(object), effect).await
        } else {
            self.patch(address, PatchKind::Apply, object, effect).await
        }
    }

    /// Changes the stored object to `object`. `previous` is what the same tool applied last.
    pub async fn update(
        &self,
        method: Method,
        address: &Address,
        previous: &Value,
        object: &Value,
        effect: Effect,
    ) -> Result<Answer, Fault> {
        let Some(path) = address.path().filter(|_| method != Method::ServerSide) else {
            return self.create(method, address, object, effect).await;
        };
        let stored = self.get(&path).await?;
        if !stored.is_success() {
            return self.create(method, address, object, effect).await;
        }
        let current = stored.object();
        let (original, mut modified) = match method {
            Method::Kubectl => (last_applied(&current), object.clone()),
            _ => (previous.clone(), object.clone()),
        };
        match method {
            Method::Kubectl => annotate(&mut modified),
            Method::Replace => {
                modified["metadata"]["resourceVersion"] = current["metadata"]["resourceVersion"].clone();
                return self.put(address, &modified, effect).await;
            }
            Method::Helm3 | Method::ServerSide => {}
        }
        if address.resource.patching == Patching::Strategic {
            let patch =
                patch::three_way(&original, &modified, &current, &self.schema(&address.resource).await?);
            return self.patch(address, PatchKind::Strategic, &patch, effect).await;
        }
        let current = if method == Method::Helm3 { &original } else { &current };
        let patch = patch::three_way(&original, &modified, current, &Schema::default());
        self.patch(address, PatchKind::Merge, &patch, effect).await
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
