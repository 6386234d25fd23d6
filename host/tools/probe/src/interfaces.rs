//! Lists the machine's network interfaces, and picks those that are reported to the registry.

use std::{net::IpAddr, path::Path};

use anyhow::Result;
use getifaddrs::{InterfaceFlags, getifaddrs};
use serde::Serialize;

use crate::sysfs;

const VIRTUAL_PREFIXES: [&str; 2] = ["tun", "docker0"];

/// One interface, as the registry takes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Interface {
    pub name: String,
    pub mac_address: String,
    pub ip_addresses: Vec<IpAddr>,
    /// The first usable address, for old registries, which read no other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ip_address: Option<IpAddr>,
    pub carrier_status: Carrier,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Carrier {
    Up,
    Down,
}

/// One interface, as the kernel has it.
struct Link {
    name: String,
    flags: InterfaceFlags,
    mac: Option<String>,
    ips: Vec<IpAddr>,
}

pub fn list(root: &Path) -> Result<Vec<Interface>> {
    let mut links: Vec<Link> = Vec::new();
    for entry in getifaddrs()? {
        // An address may carry a label, as in eth0:1.
        let name = entry.name.split(':').next().unwrap_or_default();
        let position = links.iter().position(|link| link.name == name).unwrap_or_else(|| {
            links.push(Link { name: name.into(), flags: entry.flags, mac: None, ips: Vec::new() });
            links.len() - 1
        });
        let link = &mut links[position];
        link.ips.extend(entry.address.ip_addr());
        if let Some(mac) = entry.address.mac_addr() {
            link.mac = Some(full_address(root, name, mac.map(|byte| format!("{byte:02x}")).join(":")));
        }
    }
    Ok(links.into_iter().filter_map(reportable).collect())
}

/// getifaddrs cuts a hardware address to 6 bytes, and InfiniBand's has 20. The prefix is compared because sysfs may
/// show another network namespace.
fn full_address(root: &Path, name: &str, prefix: String) -> String {
    let full = sysfs::text(&root.join("sys/class/net").join(name), "address");
    full.filter(|full| full.starts_with(&prefix)).unwrap_or(prefix)
}

fn reportable(Link { name, flags, mac, mut ips }: Link) -> Option<Interface> {
    if flags.contains(InterfaceFlags::LOOPBACK) || VIRTUAL_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
        return None;
    }
    ips.retain(|ip| !ip.is_loopback());
    let is_usable = flags.contains(InterfaceFlags::UP) && mac.is_some();
    let is_derived_from_mac = |ip: &IpAddr| ip.to_string().contains("ff:fe");
    Some(Interface {
        name,
        mac_address: mac.unwrap_or_default(),
        ip_address: ips.iter().copied().find(|ip| is_usable && !is_derived_from_mac(ip)),
        ip_addresses: ips,
        carrier_status: if flags.contains(InterfaceFlags::RUNNING) { Carrier::Up } else { Carrier::Down },
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sysfs::Fixture;

    const MAC: &str = "02:00:5e:10:0a:ff";
    const SLAAC: &str = "2001:db8::5eff:fe10:aff";

    fn eth0(ips: &[&str]) -> Link {
        let ips = ips.iter().map(|ip| ip.parse().unwrap()).collect();
        Link { name: "eth0".into(), flags: InterfaceFlags::UP | InterfaceFlags::RUNNING, mac: Some(MAC.into()), ips }
    }

    #[test]
    fn an_interface_has_all_its_addresses_and_the_first_usable_one() {
        assert_eq!(
            json!(reportable(eth0(&["127.0.0.2", SLAAC, "2001:db8::7", "fe80::7"]))),
            json!({
                "name": "eth0", "macAddress": MAC, "carrierStatus": "up",
                "ipAddresses": [SLAAC, "2001:db8::7", "fe80::7"], "ipAddress": "2001:db8::7",
            })
        );
    }

    #[test]
    fn a_link_without_a_carrier_is_reported_as_down() {
        assert_eq!(
            json!(reportable(Link { flags: InterfaceFlags::UP, ..eth0(&[]) })),
            json!({"name": "eth0", "macAddress": MAC, "carrierStatus": "down", "ipAddresses": []})
        );
    }

    #[test]
    fn an_address_is_not_usable_on_a_disabled_link_or_without_a_mac() {
        let usual = || eth0(&["192.0.2.7"]);
        for link in [Link { flags: InterfaceFlags::empty(), ..usual() }, Link { mac: None, ..usual() }] {
            let interface = reportable(link).unwrap();
            assert_eq!((interface.ip_address, interface.ip_addresses), (None, usual().ips));
        }
    }

    #[test]
    fn only_loopback_tunnels_and_dockers_bridge_are_left_out() {
        for (name, is_reported) in [("docker1", true), ("neptune", true), ("tunl0", false), ("docker0", false)] {
            assert_eq!(reportable(Link { name: name.into(), ..eth0(&[]) }).is_some(), is_reported, "{name}");
        }
        assert_eq!(reportable(Link { flags: InterfaceFlags::LOOPBACK, ..eth0(&[]) }), None);
    }

    #[test]
    fn a_long_hardware_address_is_completed_from_sysfs() {
        let (fixture, long) = (Fixture::new(), format!("{MAC}:00:01"));
        fixture.write("sys/class/net", &[("ib0/address", long.as_str()), ("eth0/address", "02:00:00:00:00:01")]);
        assert_eq!(full_address(fixture.root(), "ib0", MAC.into()), long);
        assert_eq!(full_address(fixture.root(), "eth0", MAC.into()), MAC);
    }
}
