//! The annotations that tell Helm and Argo CD how to apply an object.

use serde::Deserialize;
use serde_json::Value;

use crate::manifest::{Object, parse_json, text};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Annotations {
    metadata: Value,
}

impl Annotations {
    pub fn of(object: &Object) -> Self {
        // Most objects have none of them, and need not be parsed.
        match ["helm.sh/", "argoproj.io/"].iter().any(|domain| object.json.contains(domain)) {
            true => parse_json(object.json.as_bytes()).unwrap_or_default(),
            false => Self::default(),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        !self.metadata["annotations"][key].is_null()
    }

    /// Empty if the annotation is absent.
    pub fn get(&self, key: &str) -> &str {
        text(&self.metadata["annotations"][key])
    }

    /// The items of a comma-separated annotation.
    pub fn list(&self, key: &str) -> impl Iterator<Item = &str> {
        self.get(key).split(',').map(str::trim).filter(|item| !item.is_empty())
    }

    /// Whether one of Helm's lists has `item`. Helm ignores case.
    pub fn has_helm_item(&self, key: &str, item: &str) -> bool {
        self.list(key).any(|listed| listed.eq_ignore_ascii_case(item))
    }

    pub fn sync_options(&self) -> impl Iterator<Item = &str> {
        self.list("argocd.argoproj.io/sync-options")
    }

    pub fn has_sync_option(&self, option: &str) -> bool {
        self.sync_options().any(|listed| listed == option)
    }

    pub fn hook_weight(&self) -> i64 {
        self.get("helm.sh/hook-weight").parse().unwrap_or(0)
    }

    /// <https://github.com/argoproj/argo-cd/blob/v3.5.1/gitops-engine/pkg/sync/syncwaves/waves.go>
    pub fn sync_wave(&self) -> i64 {
        self.get("argocd.argoproj.io/sync-wave").parse().unwrap_or_else(|_| self.hook_weight())
    }

    pub fn is_kept_by_helm(&self) -> bool {
        self.get("helm.sh/resource-policy") == "keep"
    }
}

pub(super) const HELM_HOOK: &str = "helm.sh/hook";
pub(super) const HELM_DELETE_POLICY: &str = "helm.sh/hook-delete-policy";
pub(super) const ARGO_HOOK: &str = "argocd.argoproj.io/hook";
