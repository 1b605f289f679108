//! What a Pod takes of a Node.
//! <https://github.com/kubernetes/component-helpers/blob/v0.34.0/resource/helpers.go> (`PodRequests`)

use std::collections::BTreeMap;

use serde_json::Value;

use crate::manifest::{FieldPath, Quantity, items, text};

/// In billionths, by the name of the resource.
pub(super) type Amounts = BTreeMap<String, i128>;

pub(super) fn amounts(quantities: &Value) -> Amounts {
    let entries = quantities.as_object().into_iter().flatten();
    entries.map(|(resource, quantity)| (resource.clone(), amount(quantity))).collect()
}

fn amount(quantity: &Value) -> i128 {
    let written = quantity.as_str().map_or_else(|| quantity.to_string(), str::to_owned);
    // The bound keeps sums of many amounts from overflowing.
    written.parse::<Quantity>().map_or(0, Quantity::nanos).min(i128::MAX >> 32)
}

/// `spec` is that of an admitted Pod, whose requests are filled in from its limits. The Pod itself counts as `pods`.
pub(super) fn requests(spec: &Value) -> Amounts {
    let of = |container: &Value| amounts(&container["resources"]["requests"]);
    let add = |sum: &mut Amounts, more: Amounts| {
        more.into_iter().for_each(|(resource, amount)| *sum.entry(resource).or_default() += amount);
    };
    let (mut running, mut peaks) = (Amounts::new(), Vec::new());
    for container in items(&spec["initContainers"]) {
        if container["restartPolicy"] == "Always" {
            add(&mut running, of(container));
        } else {
            let mut peak = running.clone();
            add(&mut peak, of(container));
            peaks.extend(peak);
        }
    }
    items(&spec["containers"]).iter().for_each(|container| add(&mut running, of(container)));
    for (resource, peak) in peaks {
        let amount = running.entry(resource).or_default();
        *amount = peak.max(*amount);
    }
    running.extend(of(spec));
    add(&mut running, amounts(&spec["overhead"]));
    running.insert("pods".to_owned(), Quantity::count(1).nanos());
    running.retain(|_, amount| *amount > 0);
    running
}

/// Where a Pod's `spec`, as it is written, asks for the most of `resource`.
pub(in crate::rehearsal) fn largest_request(spec: &Value, resource: &str) -> Option<FieldPath> {
    let lists = ["initContainers", "containers"].map(|list| FieldPath::of(list).children(&spec[list]));
    let holders = lists.into_iter().flatten().rev().map(|(path, _)| path).chain([FieldPath::default()]);
    let written = holders.filter_map(|holder| {
        let paths = ["requests", "limits"].map(|side| holder.key("resources").key(side).key(resource));
        paths.into_iter().find_map(|path| Some((amount(path.get(spec)?), path)))
    });
    written.max_by_key(|(amount, _)| *amount).map(|(_, path)| path)
}

/// A port of the Node that a Pod takes.
#[derive(Clone)]
pub(super) struct HostPort {
    pub number: i64,
    protocol: String,
    /// `None` for all addresses.
    address: Option<String>,
}

impl HostPort {
    pub fn all_in(spec: &Value) -> Vec<Self> {
        let sidecars = items(&spec["initContainers"]).iter().filter(|init| init["restartPolicy"] == "Always");
        let ports =
            sidecars.chain(items(&spec["containers"])).flat_map(|container| items(&container["ports"]));
        let ports = ports.filter_map(|port| {
            Some(Self {
                number: port["hostPort"].as_i64().filter(|number| *number > 0)?,
                protocol: text(&port["protocol"]).to_owned(),
                address: port["hostIP"]
                    .as_str()
                    .filter(|ip| !["", "0.0.0.0"].contains(ip))
                    .map(str::to_owned),
            })
        });
        ports.collect()
    }

    pub fn clashes_with(&self, other: &Self) -> bool {
        (self.number, &self.protocol) == (other.number, &other.protocol)
            && self.address.as_ref().zip(other.address.as_ref()).is_none_or(|(own, other)| own == other)
    }
}
