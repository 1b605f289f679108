//! A stand-in for a cloud's load balancers. `helm --wait` waits until such a Service has an address.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;

use super::informer::{Changes, Informer, Key};
use super::stand_in::{self, StandIn};
use crate::manifest::{items, text};
use crate::testenv::client::{ApiError, Client};

/// The start of a range that is reserved for tests, and is not routed.
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);

pub(super) struct LoadBalancer {
    client: Client,
    services: Informer,
    next_address: AtomicU32,
}

impl LoadBalancer {
    pub fn new(client: Client, services: Informer) -> Self {
        Self { client, services, next_address: AtomicU32::new(FIRST_ADDRESS.to_bits()) }
    }
}

impl StandIn for LoadBalancer {
    const NAME: &'static str = "the stand-in for load balancers";

    fn changes(&self) -> Vec<Changes> {
        vec![self.services.changes()]
    }

    async fn sync(&self, key: &Key) -> Result<(), ApiError> {
        let Some(service) = self.services.get(key) else { return Ok(()) };
        if service["spec"]["type"] != "LoadBalancer"
            || !items(&service["status"]["loadBalancer"]["ingress"]).is_empty()
        {
            return Ok(());
        }
        let next = || IpAddr::V4(Ipv4Addr::from_bits(self.next_address.fetch_add(1, Ordering::Relaxed)));
        let address = text(&service["spec"]["loadBalancerIP"]).parse().unwrap_or_else(|_| next());
        let status = json!({"status": {"loadBalancer": {"ingress": [{"ip": address.to_string()}]}}});
        stand_in::patch(&self.client, &self.services, &service, status).await
    }
}
