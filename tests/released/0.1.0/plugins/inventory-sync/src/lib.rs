//! Keeps `ORIGIN/servers/NAME` equal to each Server's inventory.
//!
//! It compares before it writes, and PUT and DELETE can be repeated, so it needs no records of its own.

use std::time::Duration;

use davit_sdk::{
    Cause, Controller, Manifest, Next, ObjectRef, ObjectRule, Plugin, Resource, Result, Setting, SettingType, Verb,
    Watch, cache,
    fetch::{self, HttpRule, Method, Request},
    runtime::{self, Level},
};
use metal_api::Server;
use serde::Deserialize;
use serde_json::{Value, json};

/// Nothing tells us of a change at the other end.
const RESYNC: Duration = Duration::from_secs(3600);

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    origin: String,
    token_namespace: String,
    token_secret: String,
}

enum Step {
    Keep,
    Put(Value),
    Delete,
}

pub struct InventorySync;

davit_sdk::export!(InventorySync);

impl Plugin for InventorySync {
    type Settings = Settings;

    fn manifest() -> Manifest {
        Manifest {
            settings: vec![
                Setting::new("origin", SettingType::Text, "The service, as scheme://host:port").required(),
                Setting::new("token-namespace", SettingType::Text, "The namespace of its Secret").or("default"),
                Setting::new("token-secret", SettingType::Text, "The Secret that has its token").or("inventory"),
            ],
            objects: vec![
                ObjectRule::new(Server::KIND, [Verb::Read]),
                ObjectRule::new(fetch::SECRET, [Verb::Use]).in_namespace("$(token-namespace)"),
            ],
            http: vec![HttpRule::new("$(origin)", [Method::Get, Method::Put, Method::Delete])],
            watches: vec![Watch::new(Server::KIND)],
            controllers: vec![Controller::on_fields(
                Server::KIND,
                ["/status/serialNumber", "/status/model", "/status/totalSystemMemory", "/status/networkInterfaces"],
            )],
            ..davit_sdk::manifest!()
        }
    }

    fn reconcile(key: &ObjectRef, _: Cause) -> Result<Next> {
        let Settings { origin, token_namespace, token_secret } = runtime::settings()?;
        // Kubernetes allows nothing in a Server's name that a URL would have to escape.
        let url = format!("{}/servers/{}", origin.trim_end_matches('/'), key.name);
        let request = |method| Request::new(method, &url).authorized("Bearer", &token_namespace, &token_secret);

        let wanted = cache::get::<Server>(None, &key.name)?.map(|server| record(&server));
        let next = if wanted.is_some() { Next::After(RESYNC) } else { Next::Done };
        let answer = request(Method::Get).send()?;
        let stored = if answer.status == 404 { None } else { Some(answer.success()?.json()?) };
        let (change, verb) = match decide(wanted, stored) {
            Step::Keep => return Ok(next),
            Step::Put(record) => (request(Method::Put).json(&record), "stored"),
            Step::Delete => (request(Method::Delete), "removed"),
        };
        change.send()?.success()?;
        runtime::log(Level::Info, &format!("{verb} the record"));
        Ok(next)
    }
}

fn record(Server { status, .. }: &Server) -> Value {
    json!({
        "serialNumber": status.serial_number,
        "model": status.model,
        "memory": status.total_system_memory,
        "interfaces": status.network_interfaces,
    })
}

fn decide(wanted: Option<Value>, stored: Option<Value>) -> Step {
    match wanted {
        _ if wanted == stored => Step::Keep,
        Some(record) => Step::Put(record),
        None => Step::Delete,
    }
}
