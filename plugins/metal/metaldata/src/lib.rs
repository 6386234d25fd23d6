//! Serves each machine its metadata and its claim's user data. A machine is known only by its source address.

mod caller;
mod routes;

use std::collections::BTreeMap;

use davit_sdk::{
    Flag, Kind, Listener, Manifest, ObjectRule, Plugin, Resource, Result, Setting,
    SettingType::{Number, Text},
    Verb, Watch, feature, http,
};
use metal_api::{Server, ServerClaim};
use serde::Deserialize;

/// The indexed fields of a Server's addresses. Release 0.1.0 wrote only the second.
const ADDRESSES: [&str; 2] = ["/status/networkInterfaces/*/ips/*", "/status/networkInterfaces/*/ip"];
const STATIC_METADATA: &str = "static-metadata";
const SERVER_NAME: &str = "server-name";
const USER_DATA: &str = "user-data";

pub struct Metaldata;

davit_sdk::export!(Metaldata);

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    #[serde(default)]
    static_metadata: String,
}

impl Settings {
    fn static_pairs(&self) -> Result<BTreeMap<String, String>, String> {
        let pair = |line: &str| match line.split_once('=') {
            Some((key @ (SERVER_NAME | USER_DATA), _)) => Err(format!("{STATIC_METADATA} cannot set {key}")),
            Some((key, value)) if !key.is_empty() => Ok((key.into(), value.into())),
            _ => Err(format!("{STATIC_METADATA} takes KEY=VALUE, not {line:?}")),
        };
        self.static_metadata.lines().map(pair).collect()
    }
}

impl Plugin for Metaldata {
    type Settings = Settings;

    fn manifest() -> Manifest {
        Manifest {
            settings: vec![
                Setting::new("metaldata-port", Number, "The port that the metadata service listens on by default")
                    .or("10002"),
                Setting::new("metaldata-bind-address", Text, "Where the metadata service listens, as host:port")
                    .or(":$(metaldata-port)"),
                Setting::new(STATIC_METADATA, Text, "KEY=VALUE to add to every machine's metadata; may be repeated"),
            ],
            flags: vec![Flag { repeatable: true, ..Flag::of(STATIC_METADATA) }],
            objects: [Server::KIND, ServerClaim::KIND, Kind::SECRET]
                .map(|kind| ObjectRule::new(kind, [Verb::Read]))
                .into(),
            watches: vec![
                Watch::new(Server::KIND).index([ADDRESSES[0]]).index([ADDRESSES[1]]),
                Watch::new(ServerClaim::KIND),
            ],
            listeners: vec![Listener {
                name: "metaldata".into(),
                address: "$(metaldata-bind-address)".into(),
                max_body_bytes: 0,
                writes: Vec::new(),
            }],
            requires: vec![feature::LISTENER_PEER.into()],
            // It reads Secrets in every namespace.
            off_by_default: true,
            ..davit_sdk::manifest!()
        }
    }

    fn check(settings: &Settings) -> Result<(), String> {
        settings.static_pairs().map(drop)
    }

    fn handle(request: http::Request) -> http::Response {
        routes::serve(&request)
    }
}
