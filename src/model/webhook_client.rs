//! Where a webhook configuration or a CRD tells the server to send its calls.

use std::fmt;

use serde_json::Value;

use crate::manifest::{FieldPath, items, text};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub(crate) struct ServiceRef {
    pub namespace: String,
    pub name: String,
}

impl ServiceRef {
    /// The Service that a `clientConfig` names. `None` for a URL.
    pub fn called_by(client_config: &Value) -> Option<Self> {
        let service = &client_config["service"];
        let (namespace, name) = service["namespace"].as_str().zip(service["name"].as_str())?;
        Some(Self { namespace: namespace.to_owned(), name: name.to_owned() })
    }
}

impl fmt::Display for ServiceRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Service {}/{}", self.namespace, self.name)
    }
}

/// One admission webhook of a configuration, or the conversion webhook of a CRD.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct WebhookClient {
    /// The field that holds its `clientConfig`.
    pub field: FieldPath,
    /// `None` for a conversion webhook.
    pub name: Option<String>,
    /// `None` for a URL.
    pub service: Option<ServiceRef>,
}

impl WebhookClient {
    /// `object` is a webhook configuration or a CRD.
    pub fn all_in(object: &Value) -> Vec<Self> {
        let client = |field: FieldPath, name: Option<String>| {
            let service =
                ServiceRef::called_by(&field.get(object).filter(|it| it.is_object())?["clientConfig"]);
            Some(Self { field, name, service })
        };
        if object["spec"]["conversion"]["strategy"] == "Webhook" {
            return Vec::from_iter(client(FieldPath::of("spec.conversion.webhook"), None));
        }
        let webhooks = items(&object["webhooks"]).iter().enumerate();
        webhooks
            .filter_map(|(index, webhook)| {
                client(FieldPath::of("webhooks").index(index), Some(text(&webhook["name"]).to_owned()))
            })
            .collect()
    }

    pub fn calls_one_of(&self, services: &[ServiceRef]) -> bool {
        self.service.as_ref().is_some_and(|service| services.contains(service))
    }

    /// Tells the user of a server that this webhook of `object` has no program.
    pub fn will_not_run(&self, object: &Value) -> String {
        let (kind, owner) = (text(&object["kind"]), text(&object["metadata"]["name"]));
        let what = match &self.name {
            Some(name) => {
                format!("the webhook {name} of {kind} {owner} will not run, so requests pass without it")
            }
            None => format!("the conversion webhook of {kind} {owner} will not run"),
        };
        match &self.service {
            Some(ServiceRef { namespace, name }) => {
                format!("{what}; --webhook {namespace}/{name}=COMMAND runs it")
            }
            None => format!("{what}; the server may not call a URL"),
        }
    }
}
