//! The addresses that credentials may be sent to.

use std::net::IpAddr;
use std::str::FromStr;

use ipnet::{IpNet, Ipv4Net};

use crate::error::ConfigError;

/// The networks that the transport may connect to, parsed from `CIDR,CIDR`.
///
/// The default is any unicast address that is not link-local.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Networks {
    listed: Option<Vec<IpNet>>,
}

impl Networks {
    /// Whether the transport may connect to `address`. An IPv4-mapped address counts as its IPv4 address.
    pub fn allows(&self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        is_unicast(address)
            && match &self.listed {
                Some(networks) => networks.iter().any(|network| network.contains(&address)),
                None => !is_link_local(address),
            }
    }
}

impl FromStr for Networks {
    type Err = ConfigError;

    fn from_str(list: &str) -> Result<Self, ConfigError> {
        let parse = |text: &str| text.parse().map(unmapped).map_err(|_| ConfigError::Network(text.to_owned()));
        let listed = list.split(',').map(str::trim).map(parse).collect::<Result<_, _>>()?;
        Ok(Self { listed: Some(listed) })
    }
}

fn unmapped(network: IpNet) -> IpNet {
    match (network.addr().to_canonical(), network.prefix_len().checked_sub(96)) {
        (IpAddr::V4(address), Some(prefix)) => Ipv4Net::new_assert(address, prefix).into(),
        _ => network,
    }
}

fn is_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => v4.octets()[0] != 0 && !v4.is_multicast() && !v4.is_broadcast(),
        IpAddr::V6(v6) => !v6.is_unspecified() && !v6.is_multicast(),
    }
}

fn is_link_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => v4.is_link_local(),
        IpAddr::V6(v6) => v6.is_unicast_link_local(),
    }
}
