//! Answers DNS questions about Services and their endpoints, from the host's caches.

mod name;
mod objects;
mod records;
mod zone;

use davit_sdk::{
    Manifest, ObjectRule, Plugin, Resource, Result, Setting,
    SettingType::{Boolean, Text},
    Verb,
    dns::{self, Answer, Question},
    feature, runtime,
};
use serde::Deserialize;

use crate::{
    objects::{EndpointSlice, Service},
    zone::Zone,
};

pub struct ClusterDns;

davit_sdk::export!(ClusterDns);

#[derive(Deserialize)]
pub struct Settings {
    #[serde(rename = "dns-zone")]
    zone: String,
    #[serde(rename = "dns-wildcard")]
    has_wildcard: bool,
}

impl Plugin for ClusterDns {
    type Settings = Settings;

    fn manifest() -> Manifest {
        Manifest {
            settings: vec![
                Setting::new("dns-bind-address", Text, "Where DNS is served on UDP and TCP, as ip:port").or(":53"),
                Setting::new("dns-bind-network", Text, "tcp4, tcp6, or tcp for both IP families").or("tcp4"),
                Setting::new("dns-zone", Text, "The cluster's domain").or("cluster.local"),
                Setting::new("dns-wildcard", Boolean, "Resolve any name below a Service's name to that Service")
                    .or("true"),
                Setting::new("dns-allow-recursive-queries", Boolean, "Forward names outside the zone").or("false"),
                Setting::new(
                    "dns-upstreams",
                    Text,
                    "The servers to forward to, as a comma-separated list of ip or ip:port",
                )
                .or(""),
            ],
            objects: [Service::KIND, EndpointSlice::KIND].map(|kind| ObjectRule::new(kind, [Verb::Read])).into(),
            watches: objects::watches(),
            dns: Some(dns::Server {
                address: "$(dns-bind-address)".into(),
                network: "$(dns-bind-network)".into(),
                recursion: "$(dns-allow-recursive-queries)".into(),
                upstreams: "$(dns-upstreams)".into(),
            }),
            requires: vec![feature::DNS_CHILDREN.into()],
            off_by_default: true,
            ..davit_sdk::manifest!()
        }
    }

    fn check(settings: &Settings) -> Result<(), String> {
        let is_label = |label: &str| {
            (1..=63).contains(&label.len()) && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        let is_domain = settings.zone.split_terminator('.').all(is_label);
        is_domain.then_some(()).ok_or(format!("dns-zone: {:?} is not a domain such as cluster.local", settings.zone))
    }

    fn answer(question: &Question) -> Result<Answer> {
        Zone::new(&runtime::settings()?).answer(question)
    }
}
