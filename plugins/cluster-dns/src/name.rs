//! What a name asks for, and the labels that stand for addresses. Pure.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

#[derive(Debug, PartialEq, Eq)]
pub enum Name<'a> {
    Apex,
    /// It exists only because names below it do.
    Branch,
    /// Likewise, if the namespace has a Service.
    Namespace(&'a str),
    Service {
        namespace: &'a str,
        name: &'a str,
        tree: Tree,
        below: Below<'a>,
    },
    Pod(IpAddr),
    SpecificationVersion,
    Reverse(IpAddr),
    Nothing,
    Foreign,
}

/// The label between a namespace and the zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tree {
    Svc,
    /// Here every Service is as if it were headless.
    Endpoints,
}

/// The labels to the left of a Service's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Below<'a> {
    Itself,
    /// `_endpoints`
    AllEndpoints,
    /// `_port._protocol`, or `_protocol` alone.
    Ports {
        port: Option<&'a str>,
        protocol: &'a str,
    },
    /// It may be an endpoint's.
    One(&'a str),
    Several,
    /// Other names that start with an underscore, which no wildcard covers.
    Reserved,
}

pub fn classify<'a>(labels: &[&'a str], zone: &[&'a str]) -> Name<'a> {
    let Some(inside) = labels.strip_suffix(zone) else { return reversed(labels).map_or(Name::Foreign, Name::Reverse) };
    match *inside {
        [] => Name::Apex,
        ["svc" | "pod" | "endpoints" | "dns"] | [_, "pod"] => Name::Branch,
        ["dns-version"] => Name::SpecificationVersion,
        ["local", "dns"] => {
            Name::Service { namespace: "default", name: "openshift", tree: Tree::Svc, below: Below::Itself }
        }
        [address, _, "pod"] => undashed(address).map_or(Name::Nothing, Name::Pod),
        [namespace, "svc" | "endpoints"] => Name::Namespace(namespace),
        [ref left @ .., name, namespace, tree @ ("svc" | "endpoints")] => Name::Service {
            namespace,
            name,
            tree: if tree == "svc" { Tree::Svc } else { Tree::Endpoints },
            below: below(left),
        },
        _ => Name::Nothing,
    }
}

fn below<'a>(labels: &[&'a str]) -> Below<'a> {
    match *labels {
        [] => Below::Itself,
        ["_endpoints"] => Below::AllEndpoints,
        [protocol @ ("_tcp" | "_udp" | "_sctp")] => Below::Ports { port: None, protocol: &protocol[1..] },
        [port, protocol @ ("_tcp" | "_udp" | "_sctp")] if port.starts_with('_') => {
            Below::Ports { port: Some(&port[1..]), protocol: &protocol[1..] }
        }
        [.., nearest] if nearest.starts_with('_') => Below::Reserved,
        [only] => Below::One(only),
        _ => Below::Several,
    }
}

fn reversed(labels: &[&str]) -> Option<IpAddr> {
    match labels {
        [d, c, b, a, "in-addr", "arpa"] => format!("{a}.{b}.{c}.{d}").parse::<Ipv4Addr>().ok().map(Into::into),
        [nibbles @ .., "ip6", "arpa"] if nibbles.len() == 32 && nibbles.iter().all(|nibble| nibble.len() == 1) => {
            let digit = |bits: u128, nibble: &&str| Some(bits << 4 | u128::from_str_radix(nibble, 16).ok()?);
            nibbles.iter().rev().try_fold(0, digit).map(|bits| Ipv6Addr::from_bits(bits).into())
        }
        _ => None,
    }
}

fn undashed(label: &str) -> Option<IpAddr> {
    let with = |separator| label.replace('-', separator).parse().ok();
    with(".").or_else(|| with(":")).filter(|_| !label.contains(['.', ':']))
}

/// The label of an endpoint that has no hostname.
pub fn dashed(address: IpAddr) -> String {
    let label = address.to_string().replace(['.', ':'], "-");
    let pad = |is_dash| if is_dash { "0" } else { "" };
    format!("{}{label}{}", pad(label.starts_with('-')), pad(label.ends_with('-')))
}

/// The label that OpenShift 3 gave such an endpoint: the 32-bit FNV-1a hash of its address.
pub fn hashed(address: IpAddr) -> String {
    let hash = address
        .to_string()
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{hash:x}")
}
