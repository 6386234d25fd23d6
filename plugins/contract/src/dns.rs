//! A DNS server whose wire format is the host's business, and whose names are a plugin's.

use std::net::{Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Serialize};

/// Every field may refer to settings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Server {
    /// `ip:port`, or `:port` for every interface. Served on UDP and TCP.
    pub address: String,
    /// `tcp4`, `tcp6`, or `tcp` for both families.
    pub network: String,
    /// `true` to forward foreign names, and `false` to refuse them.
    pub recursion: String,
    /// Where to: addresses with optional ports, separated by commas.
    pub upstreams: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Question {
    /// In lower case, from left to right.
    pub labels: Vec<String>,
    /// One of the numbers in [`types`], or any other.
    pub r#type: u16,
}

pub mod types {
    pub const A: u16 = 1;
    pub const CNAME: u16 = 5;
    pub const SOA: u16 = 6;
    pub const PTR: u16 = 12;
    pub const TXT: u16 = 16;
    pub const AAAA: u16 = 28;
    pub const SRV: u16 = 33;
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Answer {
    /// The name is not the plugin's.
    Foreign,
    NoSuchName {
        authority: Vec<Record>,
    },
    /// The name exists, but has no record of that type.
    NoData {
        authority: Vec<Record>,
    },
    /// For an address question, the host follows a lone CNAME.
    Found {
        answers: Vec<Record>,
        additional: Vec<Record>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    /// Absolute. Absent means the name that was asked for.
    pub name: Option<String>,
    pub ttl: u32,
    pub data: Data,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE", deny_unknown_fields)]
pub enum Data {
    A(Ipv4Addr),
    Aaaa(Ipv6Addr),
    Cname(String),
    Ptr(String),
    Txt(String),
    Srv { priority: u16, weight: u16, port: u16, target: String },
    Soa { server: String, mailbox: String, serial: u32, refresh: i32, retry: i32, expire: i32, minimum: u32 },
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
