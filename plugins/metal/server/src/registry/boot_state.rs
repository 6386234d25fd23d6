//! The route `/bootstate`, at which a machine reports that it has booted.

use davit_sdk::{
    Condition, Resource, Result,
    http::{self, Response},
    runtime,
};
use metal_api::{BootConfiguration, names};
use serde::Deserialize;

use super::servers_with;
use crate::observe::Source;

const RECEIVED: &str = "BootStateReceived";

#[derive(Deserialize)]
struct Post {
    #[serde(rename = "systemUUID", default)]
    system_uuid: String,
    #[serde(default)]
    booted: bool,
}

pub fn receive(body: &[u8]) -> Result<Response> {
    let system_uuid = match serde_json::from_slice(body) {
        Ok(Post { system_uuid, booted: true }) => system_uuid,
        Ok(Post { booted: false, .. }) => return Ok(http::empty(200)),
        Err(cause) => return Ok(http::text(400, &format!("malformed boot state: {cause}"))),
    };
    let mut servers = servers_with(&system_uuid)?;
    servers.retain(|server| server.metadata.annotation(names::DUPLICATE_OF).is_none());
    let Some(server) = servers.first().filter(|first| servers.iter().all(|other| other.name() == first.name())) else {
        return Ok(http::text(404, "not exactly one Server has this UUID"));
    };
    let Some(mut boot) = Source::Cache.get::<BootConfiguration>(server.spec.boot_configuration_ref.as_ref())? else {
        return Ok(http::text(404, "the Server has no ServerBootConfiguration"));
    };
    let received = Condition::new(RECEIVED, true, RECEIVED, "the machine has reported its boot", runtime::now());
    boot.update(|boot| boot.status.conditions.set(received.of_generation(boot.metadata.generation)))?;
    Ok(http::empty(200))
}
