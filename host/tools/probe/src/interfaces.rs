//! Lists the machine's network addresses, and picks those that are reported to the registry.

use std::{io, net::IpAddr};

use getifaddrs::{InterfaceFlags, getifaddrs};
use serde::Serialize;

const VIRTUAL_PREFIXES: [&str; 2] = ["tun", "docker0"];

/// One address of one interface, as the registry takes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Interface {
    pub name: String,
    pub ip_address: IpAddr,
    pub mac_address: String,
}

/// One address of one interface, as the kernel has it.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    name: &'a str,
    flags: InterfaceFlags,
    mac: Option<[u8; 6]>,
    ip: IpAddr,
}

pub fn of_this_machine() -> io::Result<Vec<Interface>> {
    let entries: Vec<_> = getifaddrs()?.collect();
    let candidates = entries.iter().filter_map(|entry| {
        // An address may carry a label, as in eth0:1.
        let name = entry.name.split(':').next()?;
        let mac = entries.iter().filter(|link| link.name == name).find_map(|link| link.address.mac_addr());
        Some(Candidate { name, flags: entry.flags, mac, ip: entry.address.ip_addr()? })
    });
    Ok(candidates.filter_map(reportable).collect())
}

fn reportable(Candidate { name, flags, mac, ip }: Candidate) -> Option<Interface> {
    let mac = mac.filter(|mac| *mac != [0; 6])?;
    let is_up = flags.contains(InterfaceFlags::UP);
    let is_loopback = flags.contains(InterfaceFlags::LOOPBACK) || ip.is_loopback();
    let is_virtual = VIRTUAL_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    let is_derived_from_mac = ip.to_string().contains("ff:fe");
    (is_up && !is_loopback && !is_virtual && !is_derived_from_mac).then(|| Interface {
        name: name.into(),
        ip_address: ip,
        mac_address: mac.map(|byte| format!("{byte:02x}")).join(":"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn eth0(ip: &str) -> Candidate<'static> {
        let mac = Some([0x02, 0x00, 0x5e, 0x10, 0x0a, 0xff]);
        Candidate { name: "eth0", flags: InterfaceFlags::UP, mac, ip: ip.parse().unwrap() }
    }

    #[test]
    fn an_address_is_reported_with_its_name_and_mac() {
        let Interface { name, ip_address, mac_address } = reportable(eth0("192.0.2.7")).unwrap();
        assert_eq!(format!("{name} {ip_address} {mac_address}"), "eth0 192.0.2.7 02:00:5e:10:0a:ff");
    }

    #[test]
    fn only_addresses_that_others_can_use_are_reported() {
        let usual = eth0("192.0.2.7");
        let loopback = InterfaceFlags::UP | InterfaceFlags::LOOPBACK;
        for (case, candidate, is_reported) in [
            ("IPv6", eth0("2001:db8::7"), true),
            ("link-local", eth0("fe80::7"), true),
            ("another bridge", Candidate { name: "docker1", ..usual }, true),
            ("tun inside the name", Candidate { name: "neptune", ..usual }, true),
            ("down", Candidate { flags: InterfaceFlags::empty(), ..usual }, false),
            ("loopback interface", Candidate { flags: loopback, ..usual }, false),
            ("no MAC", Candidate { mac: None, ..usual }, false),
            ("zero MAC", Candidate { mac: Some([0; 6]), ..usual }, false),
            ("tunnel", Candidate { name: "tunl0", ..usual }, false),
            ("Docker's bridge", Candidate { name: "docker0", ..usual }, false),
            ("IPv4 loopback", eth0("127.0.0.2"), false),
            ("IPv6 loopback", eth0("::1"), false),
            ("derived from the MAC", eth0("2001:db8::5eff:fe10:aff"), false),
        ] {
            assert_eq!(reportable(candidate).is_some(), is_reported, "{case}");
        }
    }
}
