//! Waits for as much of the server's start as the next request needs.

use http::{Method, StatusCode, header};

use super::error::ApiError;
use super::requests::Client;

/// Start-up hooks that only create default objects. The first holds `/readyz` back for a second.
const SEEDING_HOOKS: [&str; 2] =
    ["scheduling/bootstrap-system-priority-classes", "priority-and-fairness-config-producer"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum Readiness {
    /// It answers, which is enough for discovery and CRDs.
    Listening,
    /// Its allocators and caches run, which is enough to validate anything.
    #[default]
    Validating,
    /// It also holds the objects that every new cluster has.
    Seeded,
}

impl Client {
    pub async fn wait_until(&self, readiness: Readiness) -> Result<(), ApiError> {
        let reach = || self.poll("kube-apiserver to be ready", move || self.probe(readiness));
        self.reached[readiness as usize].get_or_try_init(reach).await.copied()
    }

    async fn probe(&self, readiness: Readiness) -> Result<Option<()>, ApiError> {
        let path = if readiness == Readiness::Listening { "/livez/ping" } else { "/readyz?verbose" };
        let response = match self.exchange(Method::GET, path, (header::ACCEPT, "*/*"), &[]).await {
            Err(_) if readiness == Readiness::Listening => return Ok(None),
            response => response?,
        };
        let reached = match readiness {
            Readiness::Listening => response.is_success(),
            Readiness::Validating => {
                let checks = String::from_utf8_lossy(&response.body);
                let mut failing = checks.lines().filter(|line| line.starts_with("[-]"));
                checks.contains("[+]")
                    && failing.all(|line| SEEDING_HOOKS.iter().any(|hook| line.contains(hook)))
            }
            // The `kubernetes` Service is created only once `/readyz` is green.
            Readiness::Seeded => {
                response.is_success()
                    && self.get("/api/v1/namespaces/default/services/kubernetes").await?.code
                        == StatusCode::OK
            }
        };
        Ok(reached.then_some(()))
    }
}
