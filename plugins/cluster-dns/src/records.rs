//! The records at one name of a Service. Pure.

use std::{collections::BTreeSet, net::IpAddr};

use davit_sdk::dns::{Data, Record};

use crate::{
    name::Below,
    objects::{Endpoint, Port},
};

pub const TTL: u32 = 30;
const SRV_PRIORITY: u16 = 10;

/// What a name holds. Without any data, the name does not exist.
#[derive(Default)]
pub struct Node {
    pub data: BTreeSet<Data>,
    /// The addresses of the targets of SRV records.
    pub additional: BTreeSet<Record>,
}

impl FromIterator<Data> for Node {
    fn from_iter<I: IntoIterator<Item = Data>>(data: I) -> Self {
        Self { data: data.into_iter().collect(), additional: BTreeSet::new() }
    }
}

pub fn address(address: IpAddr) -> Data {
    match address {
        IpAddr::V4(address) => Data::A(address),
        IpAddr::V6(address) => Data::Aaaa(address),
    }
}

/// For a Service with a cluster IP, whose own name is `own`.
pub fn addressed(own: &str, addresses: &[IpAddr], ports: &[Port], below: Below) -> Node {
    match below {
        Below::Itself => addresses.iter().copied().map(address).collect(),
        _ => locations(addresses.iter().map(|address| (own.into(), *address, ports)), below),
    }
}

pub fn headless(own: &str, endpoints: &[Endpoint], below: Below) -> Node {
    let endpoints = endpoints.iter();
    match below {
        Below::Itself | Below::AllEndpoints => endpoints.map(|endpoint| address(endpoint.address)).collect(),
        Below::One(label) => {
            endpoints.filter(|endpoint| endpoint.answers_to(label)).map(|endpoint| address(endpoint.address)).collect()
        }
        _ => locations(
            endpoints.map(|endpoint| (format!("{}.{own}", endpoint.label()), endpoint.address, &endpoint.ports[..])),
            below,
        ),
    }
}

/// An SRV for each host and each of its named ports that `below` asks for, sharing the weight.
fn locations<'a>(hosts: impl Iterator<Item = (String, IpAddr, &'a [Port])>, below: Below) -> Node {
    let Below::Ports { port: wanted, protocol } = below else { return Node::default() };
    let is_wanted = |port: &&Port| {
        port.name.as_deref().is_some_and(|name| !name.is_empty() && wanted.is_none_or(|wanted| wanted == name))
            && port.protocol.as_deref().unwrap_or("TCP").eq_ignore_ascii_case(protocol)
    };
    let (mut targets, mut additional) = (BTreeSet::new(), BTreeSet::new());
    for (host, host_address, ports) in hosts {
        for number in ports.iter().filter(is_wanted).filter_map(|port| port.port) {
            targets.insert((host.clone(), number));
            additional.insert(Record { name: Some(host.clone()), ttl: TTL, data: address(host_address) });
        }
    }
    let weight = (100 / targets.len().clamp(1, 100)) as u16;
    let data = targets.into_iter().map(|(target, port)| Data::Srv { priority: SRV_PRIORITY, weight, port, target });
    Node { data: data.collect(), additional }
}
