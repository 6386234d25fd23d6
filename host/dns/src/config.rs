//! Parses a manifest's DNS server settings.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use davit_contract::{dns, parse_bool};

const DNS_PORT: u16 = 53;

/// Where a server listens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    pub address: SocketAddr,
    pub is_ipv6_only: bool,
}

impl Binding {
    pub fn is_port_53(&self) -> bool {
        self.address.port() == DNS_PORT
    }
}

/// Returns the address to listen on, and the upstream servers if recursion is enabled.
pub fn parse(server: &dns::Server) -> Result<(Binding, Option<Vec<SocketAddr>>), String> {
    let dns::Server { address: text, network, recursion, upstreams } = server;
    let unspecified: IpAddr = match network.as_str() {
        "tcp4" => Ipv4Addr::UNSPECIFIED.into(),
        "tcp" | "tcp6" => Ipv6Addr::UNSPECIFIED.into(),
        _ => return Err(format!("the DNS network {network:?} is not tcp, tcp4 or tcp6")),
    };
    let address = match text.strip_prefix(':') {
        Some(port) => port.parse().ok().map(|port| SocketAddr::new(unspecified, port)),
        None => text.parse().ok(),
    };
    let address = address.ok_or(format!("the DNS address {text:?} is not ip:port or :port"))?;
    if network != "tcp" && address.is_ipv4() != unspecified.is_ipv4() {
        return Err(format!("the DNS address {address} is not of the network {network}"));
    }
    let upstream = |text: &str| {
        let parsed = text.parse().or_else(|_| text.parse().map(|ip| SocketAddr::new(ip, DNS_PORT)));
        parsed.map_err(|_| format!("the DNS upstream {text:?} is not ip or ip:port"))
    };
    let upstreams = upstreams.split(',').map(str::trim).filter(|text| !text.is_empty()).map(upstream);
    let upstreams = upstreams.collect::<Result<_, _>>()?;
    Ok((Binding { address, is_ipv6_only: network == "tcp6" }, parse_bool(recursion)?.then_some(upstreams)))
}
