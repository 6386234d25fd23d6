//! The data that a discovery agent reports, in the forms of every release of metal-operator's probe and of ours.

use std::{collections::BTreeMap, net::IpAddr};

use metal_api::{Neighbor, NetworkInterface};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    #[serde(default, skip_serializing_if = "is_empty")]
    network_interfaces: Option<Vec<Interface>>,
    #[serde(default, skip_serializing_if = "is_empty")]
    lldp: Option<Vec<Link>>,
    /// The rest of the inventory, which is only handed out again.
    #[serde(flatten)]
    pub inventory: BTreeMap<String, Value>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Interface {
    name: String,
    /// Older probes send only this, with an entry for each address.
    ip_address: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    ip_addresses: Option<Vec<String>>,
    mac_address: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    carrier_status: Option<String>,
}

/// The LLDP neighbours of one interface.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Link {
    name: String,
    neighbors: Option<Vec<BTreeMap<String, Value>>>,
}

fn is_empty<T>(list: &Option<Vec<T>>) -> bool {
    list.as_ref().is_none_or(Vec::is_empty)
}

fn printable(text: &str) -> String {
    text.replace(char::is_control, "")
}

impl Report {
    pub fn macs(&self) -> impl Iterator<Item = &str> {
        self.network_interfaces.iter().flatten().map(|found| found.mac_address.as_str())
    }

    /// The interfaces in the order reported, without malformed addresses. An older probe's entry stands for one address,
    /// so it goes with that.
    pub fn interfaces(&self) -> Vec<NetworkInterface> {
        let convert = |found: &Interface| {
            let listed = found
                .ip_addresses
                .as_deref()
                .filter(|list| !list.is_empty())
                .unwrap_or(std::slice::from_ref(&found.ip_address));
            let ips: Vec<_> = listed.iter().filter_map(|ip| Some(ip.parse::<IpAddr>().ok()?.to_string())).collect();
            (!ips.is_empty() || found.carrier_status.is_some()).then(|| NetworkInterface {
                name: printable(&found.name),
                ip: ips.first().cloned().unwrap_or_default(),
                ips,
                mac_address: printable(&found.mac_address),
                carrier_status: found.carrier_status.as_deref().map(printable),
                neighbors: self.neighbors(&found.name),
            })
        };
        self.network_interfaces.iter().flatten().filter_map(convert).collect()
    }

    fn neighbors(&self, interface: &str) -> Vec<Neighbor> {
        let links = self.lldp.iter().flatten().filter(|link| link.name == interface);
        let convert = |found: &BTreeMap<String, Value>| {
            let text = |name: &str| found.get(name).and_then(metal_machine::text).as_deref().map(printable);
            Neighbor {
                mac_address: text("chassisId"),
                port_id: text("portId"),
                port_description: text("portDescription"),
                system_name: text("systemName"),
                system_description: text("systemDescription"),
            }
        };
        links.flat_map(|link| link.neighbors.iter().flatten()).map(convert).collect()
    }
}
