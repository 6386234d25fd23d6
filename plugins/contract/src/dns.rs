//! A plugin's DNS server: the host speaks the protocol, and the plugin supplies the records.

use std::net::{Ipv4Addr, Ipv6Addr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A DNS server that the host runs, and whose questions the plugin's `dns-zone` export answers. Every field may refer
/// to a setting as `$(name)`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Server {
    /// The address to listen on, with both UDP and TCP: `ip:port`, or `:port` for every interface.
    pub address: String,
    /// The IP family to listen on: `tcp4`, `tcp6`, or `tcp` for both.
    pub network: String,
    /// `"true"` forwards questions about names outside the plugin's zone to the upstreams, and `"false"` refuses them.
    pub recursion: String,
    /// The DNS servers to forward to, as `ip` or `ip:port`, separated by commas.
    pub upstreams: String,
}

/// A DNS question, as the host passes it to `dns-zone.answer`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "DnsQuestion")]
pub struct Question {
    /// The labels of the name that is asked for, in lower case and from left to right.
    pub labels: Vec<String>,
    /// The number of the record type that is asked for, such as 1 for A or 28 for AAAA. Any number may occur.
    pub r#type: u16,
}

/// The numbers of the record types that a plugin can answer with.
pub mod types {
    pub const A: u16 = 1;
    pub const CNAME: u16 = 5;
    pub const SOA: u16 = 6;
    pub const PTR: u16 = 12;
    pub const TXT: u16 = 16;
    pub const AAAA: u16 = 28;
    pub const SRV: u16 = 33;
    /// Asks which labels exist directly below the name, so that the host can answer for all others by itself. The
    /// answer is `Found`, with a TXT record for each label under which any name exists. Any other answer means that
    /// they cannot be listed. The number is for private use, and the host refuses it from clients.
    pub const CHILDREN: u16 = 65280;
}

/// A plugin's answer to a DNS question, as `dns-zone.answer` returns it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "DnsAnswer")]
pub enum Answer {
    /// The name is outside the plugin's zone. The host forwards the question if recursion is on, and refuses it
    /// otherwise.
    Foreign,
    /// The name is in the plugin's zone, but does not exist (NXDOMAIN).
    NoSuchName {
        /// The records of the reply's authority section, usually the zone's SOA.
        authority: Vec<Record>,
    },
    /// The name exists, but has no record of the type that was asked for.
    NoData {
        /// The records of the reply's authority section, usually the zone's SOA.
        authority: Vec<Record>,
    },
    /// The name has records. If an answer to an A or AAAA question ends in a CNAME, the host resolves its target too.
    Found {
        /// The records of the reply's answer section.
        answers: Vec<Record>,
        /// The records of the reply's additional section. The host drops them first if the reply is too large.
        additional: Vec<Record>,
    },
}

/// One DNS resource record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Record {
    /// The absolute name that owns the record. If absent, the owner is the name that was asked for.
    pub name: Option<String>,
    /// The number of seconds for which a client may cache the record.
    pub ttl: u32,
    /// The record's type and contents.
    pub data: Data,
}

/// The type and contents of a DNS record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE", deny_unknown_fields)]
pub enum Data {
    /// An IPv4 address.
    A(Ipv4Addr),
    /// An IPv6 address.
    Aaaa(Ipv6Addr),
    /// The absolute name for which the record's owner is an alias.
    Cname(String),
    /// The absolute name that a reverse lookup yields.
    Ptr(String),
    /// One string of at most 255 bytes.
    Txt(String),
    /// The location of a service.
    Srv {
        /// The target's rank. Clients try the lowest number first.
        priority: u16,
        /// The target's share of the traffic, among targets of the same priority.
        weight: u16,
        /// The port that the service listens on.
        port: u16,
        /// The absolute name of the host that offers the service.
        target: String,
    },
    /// The start of a zone of authority.
    Soa {
        /// The absolute name of the zone's primary name server.
        server: String,
        /// The administrator's mail address, written as an absolute name.
        mailbox: String,
        /// The version of the zone.
        serial: u32,
        /// The seconds between two refreshes by a secondary server.
        refresh: i32,
        /// The seconds that a secondary server waits after a failed refresh.
        retry: i32,
        /// The seconds after which a secondary server that cannot refresh stops answering.
        expire: i32,
        /// The seconds for which a client may cache a negative answer.
        minimum: u32,
    },
}

impl Data {
    pub fn r#type(&self) -> u16 {
        match self {
            Self::A(_) => types::A,
            Self::Aaaa(_) => types::AAAA,
            Self::Cname(_) => types::CNAME,
            Self::Ptr(_) => types::PTR,
            Self::Txt(_) => types::TXT,
            Self::Srv { .. } => types::SRV,
            Self::Soa { .. } => types::SOA,
        }
    }
}
