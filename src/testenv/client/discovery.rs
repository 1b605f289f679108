//! What the server says that it serves.

use std::sync::Arc;

use super::error::ApiError;
use super::requests::Client;
use crate::manifest::{items, text};
use crate::model::{Patching, Resource, version_path};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

impl Client {
    /// Such as `1.34.3`, or the version that it is told to emulate.
    pub async fn version(&self) -> Result<String, ApiError> {
        let info = self.get("/version").await?.json();
        let text = |key: &str| info[key].as_str().unwrap_or_default();
        Ok(match text("emulationMinor") {
            minor if !minor.is_empty() && minor != text("minor") => format!("1.{minor}"),
            _ => text("gitVersion").trim_start_matches('v').to_owned(),
        })
    }

    /// Whether a feature gate is on.
    pub async fn has_feature(&self, gate: &str) -> Result<bool, ApiError> {
        let metrics = self.get_as("/metrics", "text/plain").await?;
        let metric = format!("kubernetes_feature_enabled{{name=\"{gate}\"");
        Ok(String::from_utf8_lossy(&metrics.body)
            .lines()
            .any(|line| line.starts_with(&metric) && line.ends_with(" 1")))
    }

    /// The kinds that can be created at `api_version`; none if it is not served.
    pub async fn resources(&self, api_version: &str) -> Result<Vec<Arc<Resource>>, ApiError> {
        let list = self.get(&version_path(api_version)).await?.json();
        let resources = items(&list["resources"]).iter().filter_map(|entry| {
            let can = |verb: &str| items(&entry["verbs"]).contains(&verb.into());
            let plural = entry["name"].as_str().filter(|name| !name.contains('/') && can("create"))?;
            Some(Arc::new(Resource {
                api_version: api_version.to_owned(),
                kind: entry["kind"].as_str()?.to_owned(),
                plural: plural.to_owned(),
                namespaced: entry["namespaced"] == true,
                patching: if can("patch") { patching(api_version) } else { Patching::Never },
            }))
        });
        Ok(resources.collect())
    }

    /// Everything served, each group's preferred version first.
    pub async fn all_resources(&self) -> Result<Vec<Arc<Resource>>, ApiError> {
        let mut resources = self.resources("v1").await?;
        for group in items(&self.get_as("/apis", AGGREGATED).await?.json()["items"]) {
            for version in items(&group["versions"]) {
                let api_version =
                    format!("{}/{}", text(&group["metadata"]["name"]), text(&version["version"]));
                resources.extend(items(&version["resources"]).iter().map(|entry| {
                    Arc::new(Resource {
                        api_version: api_version.clone(),
                        kind: text(&entry["responseKind"]["kind"]).to_owned(),
                        plural: text(&entry["resource"]).to_owned(),
                        namespaced: entry["scope"] == "Namespaced",
                        patching: patching(&api_version),
                    })
                }));
            }
        }
        Ok(resources)
    }
}

fn patching(api_version: &str) -> Patching {
    let has_go_type =
        !api_version.starts_with("apiextensions.") && !api_version.starts_with("apiregistration.");
    if has_go_type { Patching::Strategic } else { Patching::Merge }
}
