//! The node ports and cluster IPs that Services ask for by number.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde_json::Value;

use crate::manifest::items;
use crate::model::{V4_SERVICE_RANGE, V6_SERVICE_RANGE};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Allocation {
    NodePort(u64),
    ClusterIp(IpAddr),
}

impl Allocation {
    /// The address of the `kubernetes` Service.
    pub const API_SERVER: Self =
        Self::ClusterIp(IpAddr::V4(Ipv4Addr::from_bits(V4_SERVICE_RANGE.0.to_bits() + 1)));

    pub fn all_in(service: &Value) -> BTreeSet<Self> {
        let spec = &service["spec"];
        let ports =
            items(&spec["ports"]).iter().map(|port| &port["nodePort"]).chain([&spec["healthCheckNodePort"]]);
        let ports = ports.filter_map(Value::as_u64).filter(|&port| port != 0).map(Self::NodePort);
        let addresses = items(&spec["clusterIPs"]).iter().chain([&spec["clusterIP"]]);
        ports
            .chain(addresses.filter_map(|address| address.as_str()?.parse().ok()).map(Self::ClusterIp))
            .collect()
    }
}

/// Replaces each cluster IP from another range with one from our server's range.
///
/// A cluster's range is unknown here, and only newer servers can be given more ranges while they
/// run. Equal addresses stay equal, so the server still reports a clash.
#[derive(Debug, Clone, Default, Hash)]
pub(crate) struct Allocations {
    /// What Services ask for, as the server sees it.
    pub requested: BTreeSet<Allocation>,
    replacements: BTreeMap<String, String>,
}

impl Allocations {
    /// For a server that has the cluster's own range.
    pub fn untranslated(requested: BTreeSet<Allocation>) -> Self {
        Self { requested, replacements: BTreeMap::new() }
    }

    pub fn new(written: &BTreeSet<Allocation>) -> Self {
        let mut allocations = Self::default();
        // The replacements all have one length, so that none is the start of another in a message.
        let mut spare = (100..250).flat_map(|high| (100..250).map(move |low| (high, low)));
        for &allocation in written {
            let replacement = match allocation {
                Allocation::ClusterIp(address) if is_foreign(address) => {
                    let candidates = spare.by_ref().map(|(high, low)| stand_in(address, high, low));
                    let mut free = candidates
                        .filter(|replacement| !written.contains(&Allocation::ClusterIp(*replacement)));
                    free.next().inspect(|replacement| {
                        drop(allocations.replacements.insert(address.to_string(), replacement.to_string()))
                    })
                }
                _ => None,
            };
            allocations.requested.insert(replacement.map_or(allocation, Allocation::ClusterIp));
        }
        allocations
    }

    pub fn translate(&self, service: &mut Value) {
        for address in addresses(service) {
            if let Some(replacement) = address
                .as_str()
                .and_then(|written| self.replacements.get(&written.parse::<IpAddr>().ok()?.to_string()))
            {
                *address = replacement.as_str().into();
            }
        }
    }

    pub fn restore(&self, service: &mut Value) {
        for address in addresses(service) {
            *address = self.restore_text(address.as_str().unwrap_or_default()).into();
        }
    }

    pub fn restore_text(&self, text: &str) -> String {
        self.replacements
            .iter()
            .fold(text.to_owned(), |text, (written, replacement)| text.replace(replacement, written))
    }
}

fn addresses(service: &mut Value) -> impl Iterator<Item = &mut Value> {
    let fields = service.get_mut("spec").and_then(Value::as_object_mut).into_iter().flatten();
    fields.filter(|(name, _)| matches!(name.as_str(), "clusterIP" | "clusterIPs")).flat_map(|(_, value)| {
        match value {
            Value::Array(addresses) => addresses.iter_mut().collect(),
            address => vec![address],
        }
    })
}

/// Whether the address is outside the server's range and could be inside some cluster's.
fn is_foreign(address: IpAddr) -> bool {
    let is_ours = match address {
        IpAddr::V4(address) => {
            (address.to_bits() ^ V4_SERVICE_RANGE.0.to_bits()).leading_zeros() >= V4_SERVICE_RANGE.1
        }
        IpAddr::V6(address) => {
            (address.to_bits() ^ V6_SERVICE_RANGE.0.to_bits()).leading_zeros() >= V6_SERVICE_RANGE.1
        }
    };
    !is_ours
        && address.to_canonical() == address
        && !address.is_loopback()
        && !address.is_unspecified()
        && !address.is_multicast()
}

fn stand_in(like: IpAddr, high: u8, low: u8) -> IpAddr {
    let host = u32::from_be_bytes([0, 15, high, low]);
    match like {
        IpAddr::V4(_) => Ipv4Addr::from_bits(V4_SERVICE_RANGE.0.to_bits() | host).into(),
        IpAddr::V6(_) => Ipv6Addr::from_bits(V6_SERVICE_RANGE.0.to_bits() | u128::from(host)).into(),
    }
}
