//! Builds the records for one DNS name of a Service. No I/O.

use std::{collections::BTreeSet, net::IpAddr};

use davit_sdk::dns::{Data, Record};

use crate::{
    name::Prefix,
    objects::{Endpoint, Port},
};

pub const TTL: u32 = 30;
const SRV_PRIORITY: u16 = 10;

/// The records of all types at one name. If `data` is empty, the name does not exist.
#[derive(Default)]
pub struct RecordSet {
    pub data: BTreeSet<Data>,
    /// The addresses of the targets of SRV records.
    pub additional: BTreeSet<Record>,
}

impl FromIterator<Data> for RecordSet {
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

/// Builds the records for a Service that has a cluster IP.
pub fn for_cluster_ip(service_name: &str, addresses: &[IpAddr], ports: &[Port], prefix: Prefix) -> RecordSet {
    match prefix {
        Prefix::Empty => addresses.iter().copied().map(address).collect(),
        _ => srv_records(addresses.iter().map(|address| (service_name.into(), *address, ports)), prefix),
    }
}

pub fn for_headless(service_name: &str, endpoints: &[Endpoint], prefix: Prefix) -> RecordSet {
    let endpoints = endpoints.iter();
    match prefix {
        Prefix::Empty | Prefix::AllEndpoints => endpoints.map(|endpoint| address(endpoint.address)).collect(),
        Prefix::OneLabel(label) => {
            endpoints.filter(|endpoint| endpoint.answers_to(label)).map(|endpoint| address(endpoint.address)).collect()
        }
        _ => srv_records(
            endpoints.map(|endpoint| {
                (format!("{}.{service_name}", endpoint.label()), endpoint.address, &endpoint.ports[..])
            }),
            prefix,
        ),
    }
}

/// Builds an SRV record for each host and each named port that `prefix` asks for. The records share the weight equally.
fn srv_records<'a>(hosts: impl Iterator<Item = (String, IpAddr, &'a [Port])>, prefix: Prefix) -> RecordSet {
    let Prefix::Ports { port: wanted, protocol } = prefix else { return RecordSet::default() };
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
    RecordSet { data: data.collect(), additional }
}
