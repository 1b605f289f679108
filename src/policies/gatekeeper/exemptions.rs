//! The requests that Gatekeeper never reviews: <https://open-policy-agent.github.io/gatekeeper/website/docs/exempt-namespaces>

use serde_json::Value;

use super::kinds::WEBHOOK;
use super::matching::{Matched, Selector, is_among};
use super::review::Review;
use crate::manifest::{items, text};
use crate::policies::admission::Admission;

pub(super) const CONFIG_NAME: &str = "config";
const OWN_NAMESPACE: &str = "gatekeeper-system";
const IGNORE_LABEL: &str = "admission.gatekeeper.sh/ignore";

pub(super) struct Exemptions {
    /// The patterns of the Config.
    excluded: Vec<String>,
    /// The `objectSelector` and the `namespaceSelector` of Gatekeeper's webhook, if that was supplied.
    selectors: Option<(Selector, Selector)>,
}

/// The `spec` of the one Config that Gatekeeper reads.
pub(super) fn config(admission: &Admission) -> Option<Value> {
    let mut all = admission.of_kind(("config.gatekeeper.sh", "Config"));
    Some(all.find(|config| config.name() == CONFIG_NAME)?.value()["spec"].take())
}

/// The patterns of the namespaces that `config` keeps from `process`.
pub(super) fn excluded_namespaces(config: Option<&Value>, process: &str) -> Vec<String> {
    let entries = config.into_iter().flat_map(|config| items(&config["match"]));
    let entries =
        entries.filter(|entry| items(&entry["processes"]).iter().any(|one| one == process || one == "*"));
    entries.flat_map(|entry| items(&entry["excludedNamespaces"])).map(|name| text(name).to_owned()).collect()
}

impl Exemptions {
    pub fn of(admission: &Admission) -> Self {
        let mut configurations =
            admission.of_kind(("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"));
        let selectors = configurations.find_map(|configuration| {
            let value = configuration.value();
            let webhook = items(&value["webhooks"]).iter().find(|one| one["name"] == WEBHOOK)?;
            Selector::parse(&webhook["objectSelector"])
                .ok()
                .zip(Selector::parse(&webhook["namespaceSelector"]).ok())
        });
        Self { excluded: excluded_namespaces(config(admission).as_ref(), "webhook"), selectors }
    }

    pub fn is_reviewed(&self, review: &Review) -> Matched {
        if !review.request.reaches_webhooks() {
            return Matched::No;
        }
        let excluded =
            review.namespace_name().map(|name| is_among(self.excluded.iter().map(String::as_str), name));
        self.is_sent(review).min(excluded.map_or(Matched::Yes, Matched::negated))
    }

    /// Few Namespaces may have the ignore label, so one that was not supplied is taken to lack it.
    fn is_sent(&self, review: &Review) -> Matched {
        let namespace = if review.is_of_namespace() { &review.request.object } else { &review.namespace };
        let labels = &namespace["metadata"]["labels"];
        let Some((objects, namespaces)) = &self.selectors else {
            return (labels[IGNORE_LABEL].is_null() && review.namespace_name() != Some(OWN_NAMESPACE)).into();
        };
        let by_object = review.versions().map(|object| objects.of(&object["metadata"]["labels"]));
        let by_namespace = match namespaces.of(labels) {
            _ if namespace.is_null() => Matched::Yes,
            Matched::No => namespaces.of_namespace(review, &review.request.object),
            other => other,
        };
        by_object.fold(Matched::No, Matched::max).min(by_namespace)
    }
}
