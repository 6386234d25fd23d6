//! Classifies a queried name, and converts between addresses and DNS labels. No I/O.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

#[derive(Debug, PartialEq, Eq)]
pub enum Name<'a> {
    Apex,
    /// `svc.ZONE` or `endpoints.ZONE`, which has no records, and the namespaces below it.
    Namespaces,
    /// A name such as `pod.ZONE` that has no records, and exists only because names below it do.
    EmptyNonTerminal,
    /// A namespace's name, which has no records and exists only if the namespace has a Service.
    Namespace(&'a str),
    Service {
        namespace: &'a str,
        name: &'a str,
        subdomain: Subdomain,
        prefix: Prefix<'a>,
    },
    Pod(IpAddr),
    SpecificationVersion,
    Reverse(IpAddr),
    Nonexistent,
    Foreign,
}

/// The label between a namespace and the zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subdomain {
    Svc,
    /// Under `endpoints`, every Service is answered as if it were headless.
    Endpoints,
}

/// The labels to the left of a Service's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix<'a> {
    Empty,
    /// The label `_endpoints`, which asks for the addresses of all endpoints.
    AllEndpoints,
    /// `_port._protocol`, or `_protocol` alone.
    Ports {
        port: Option<&'a str>,
        protocol: &'a str,
    },
    /// A single label, which may name an endpoint.
    OneLabel(&'a str),
    SeveralLabels,
    /// Other names that start with an underscore, which no wildcard covers.
    Reserved,
}

/// The labels directly below the zone.
pub const TOP_LABELS: [&str; 5] = ["svc", "endpoints", "pod", "dns", "dns-version"];

pub fn classify<'a>(labels: &[&'a str], zone: &[&'a str]) -> Name<'a> {
    let Some(inside) = labels.strip_suffix(zone) else {
        return parse_reverse(labels).map_or(Name::Foreign, Name::Reverse);
    };
    match *inside {
        [] => Name::Apex,
        ["svc" | "endpoints"] => Name::Namespaces,
        ["pod" | "dns"] | [_, "pod"] => Name::EmptyNonTerminal,
        ["dns-version"] => Name::SpecificationVersion,
        ["local", "dns"] => {
            Name::Service { namespace: "default", name: "openshift", subdomain: Subdomain::Svc, prefix: Prefix::Empty }
        }
        [address, _, "pod"] => parse_dashed(address).map_or(Name::Nonexistent, Name::Pod),
        [namespace, "svc" | "endpoints"] => Name::Namespace(namespace),
        [ref left @ .., name, namespace, subdomain @ ("svc" | "endpoints")] => Name::Service {
            namespace,
            name,
            subdomain: if subdomain == "svc" { Subdomain::Svc } else { Subdomain::Endpoints },
            prefix: classify_prefix(left),
        },
        _ => Name::Nonexistent,
    }
}

fn classify_prefix<'a>(labels: &[&'a str]) -> Prefix<'a> {
    match *labels {
        [] => Prefix::Empty,
        ["_endpoints"] => Prefix::AllEndpoints,
        [protocol @ ("_tcp" | "_udp" | "_sctp")] => Prefix::Ports { port: None, protocol: &protocol[1..] },
        [port, protocol @ ("_tcp" | "_udp" | "_sctp")] if port.starts_with('_') => {
            Prefix::Ports { port: Some(&port[1..]), protocol: &protocol[1..] }
        }
        [.., nearest] if nearest.starts_with('_') => Prefix::Reserved,
        [only] => Prefix::OneLabel(only),
        _ => Prefix::SeveralLabels,
    }
}

fn parse_reverse(labels: &[&str]) -> Option<IpAddr> {
    match labels {
        [d, c, b, a, "in-addr", "arpa"] => format!("{a}.{b}.{c}.{d}").parse::<Ipv4Addr>().ok().map(Into::into),
        [nibbles @ .., "ip6", "arpa"] if nibbles.len() == 32 && nibbles.iter().all(|nibble| nibble.len() == 1) => {
            let digit = |bits: u128, nibble: &&str| Some(bits << 4 | u128::from_str_radix(nibble, 16).ok()?);
            nibbles.iter().rev().try_fold(0, digit).map(|bits| Ipv6Addr::from_bits(bits).into())
        }
        _ => None,
    }
}

fn parse_dashed(label: &str) -> Option<IpAddr> {
    let with = |separator| label.replace('-', separator).parse().ok();
    with(".").or_else(|| with(":")).filter(|_| !label.contains(['.', ':']))
}

/// Returns the label of an endpoint that has no hostname: its address with dashes, such as `10-0-0-1`.
pub fn dashed(address: IpAddr) -> String {
    let label = address.to_string().replace(['.', ':'], "-");
    let pad = |is_dash| if is_dash { "0" } else { "" };
    format!("{}{label}{}", pad(label.starts_with('-')), pad(label.ends_with('-')))
}

/// Returns the label that OpenShift 3 gave an endpoint without a hostname: the 32-bit FNV-1a hash of its address.
pub fn hashed(address: IpAddr) -> String {
    let hash = address
        .to_string()
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{hash:x}")
}
