//! One admission webhook.

use std::fmt;

use serde_json::Value;

use super::matcher::{ADMISSION_GROUP, Matcher};
use crate::manifest::{FieldPath, items, text};
use crate::model::ServiceRef;
use crate::rules::cluster::object::ClusterObject;
use crate::rules::cluster::objects::Objects;

pub(in crate::rules) struct Webhook<'a> {
    /// Its configuration, or the workload that registers it.
    pub source: ClusterObject<'a>,
    /// Its place in `source`, such as `webhooks[0]`.
    pub field: FieldPath,
    pub name: String,
    pub registration: Registration,
    /// `None` for a URL, and for a Service whose name is a placeholder.
    pub service: Option<ServiceRef>,
    /// Its `failurePolicy` is known, and is not `Ignore`.
    pub fails_closed: bool,
    pub is_mutating: bool,
    pub(super) matcher: Matcher,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::rules) enum Registration {
    Applied,
    /// Its own Pods create the configuration once they run.
    AtRunTime,
}

impl<'a> Webhook<'a> {
    pub(super) fn all_in(cluster: &Objects<'a>) -> Vec<Self> {
        let mut all = Vec::new();
        for (kind, is_mutating) in
            [("MutatingWebhookConfiguration", true), ("ValidatingWebhookConfiguration", false)]
        {
            for configuration in cluster.of_kind((ADMISSION_GROUP, kind)) {
                let value = configuration.written.value();
                let webhooks = items(&value["webhooks"]).iter().enumerate();
                all.extend(
                    webhooks.map(|(index, webhook)| Self::of(configuration, index, webhook, is_mutating)),
                );
            }
        }
        all
    }

    /// Whether `matchConditions` or a placeholder keep all its matches from being known.
    pub fn is_conditional(&self) -> bool {
        self.matcher.has_conditions
    }

    pub fn service_field(&self) -> FieldPath {
        self.field.join(&FieldPath::of("clientConfig.service"))
    }

    fn of(source: ClusterObject<'a>, index: usize, webhook: &Value, is_mutating: bool) -> Self {
        let field = FieldPath::of("webhooks").index(index);
        let is_known = source.knows(&field);
        let knows = |below: &str| is_known || source.knows(&field.join(&FieldPath::of(below)));
        let service =
            ServiceRef::called_by(&webhook["clientConfig"]).filter(|_| knows("clientConfig.service"));
        let matcher = match ["rules", "namespaceSelector", "objectSelector"].into_iter().all(knows) {
            true => Matcher::of(webhook, &webhook["rules"]),
            false => Matcher::unknown(),
        };
        Self {
            source,
            name: text(&webhook["name"]).to_owned(),
            registration: Registration::Applied,
            service,
            fails_closed: webhook["failurePolicy"] != "Ignore" && knows("failurePolicy"),
            is_mutating,
            matcher,
            field,
        }
    }
}

/// Such as `the webhook check.example.com`.
impl fmt::Display for Webhook<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the webhook {}", self.name)
    }
}
