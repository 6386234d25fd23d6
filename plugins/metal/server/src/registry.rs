//! The registry that discovery agents post to.
//!
//! Each registration is a ConfigMap, so it counts whichever replica received it.

mod matching;
mod routes;

use std::{net::IpAddr, time::Duration};

use davit_sdk::{
    Kind, Listener, Metadata, Next, ObjectRef, ObjectRule, Resource, Result, Selector, Stored, Verb, Watch, cache,
    runtime,
};
use metal_api::{NetworkInterface, Server};
use metal_machine::uuid;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::{matching::match_registrations, routes::serve};
use crate::{SYSTEM_UUID, UUID, settings};

const LABEL: &str = "davit.dev/registration";
const REGISTERED_UUID: &str = "fold:/data/systemUUID";
const MAX_BODY_BYTES: u32 = 64 * 1024;
/// An agent that is still running posts again every 30 seconds.
const LIFETIME: Duration = Duration::from_secs(600);

#[derive(Clone, Serialize, Deserialize)]
pub struct Registration {
    metadata: Metadata,
    #[serde(default)]
    data: Contents,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Contents {
    #[serde(rename = "systemUUID")]
    system_uuid: String,
    /// A [`Report`], as JSON.
    report: String,
}

/// The data that a discovery agent reports.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    network_interfaces: Option<Vec<Interface>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Interface {
    name: String,
    ip_address: String,
    mac_address: String,
}

impl Resource for Registration {
    const KIND: Kind = Kind::new("v1", "ConfigMap");

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}

impl Registration {
    /// The ConfigMap's name is a hash, since the UUID is arbitrary text from an unauthenticated sender.
    fn name_for(system_uuid: &str) -> String {
        format!("registration-{}", hex::encode(&Sha256::digest(system_uuid)[..16]))
    }

    fn report(&self) -> Report {
        serde_json::from_str(&self.data.report).unwrap_or_default()
    }

    fn macs(&self) -> impl Iterator<Item = String> {
        self.report().network_interfaces.into_iter().flatten().map(|found| found.mac_address)
    }

    /// The interfaces in the order reported, leaving out any without a valid IP address.
    pub fn interfaces(&self) -> Vec<NetworkInterface> {
        let printable = |text: String| text.replace(char::is_control, "");
        let usable = |found: Interface| {
            let ip = found.ip_address.parse::<IpAddr>().ok()?.to_string();
            Some(NetworkInterface { name: printable(found.name), ip, mac_address: printable(found.mac_address) })
        };
        self.report().network_interfaces.into_iter().flatten().filter_map(usable).collect()
    }
}

pub fn watch() -> Watch {
    Watch::new(Registration::KIND)
        .in_namespace(settings::NAMESPACE)
        .matching(Selector::label(LABEL, "true"))
        .index([REGISTERED_UUID])
}

pub fn listener() -> Listener {
    Listener {
        name: "registry".into(),
        address: settings::REGISTRY_ADDRESS.into(),
        max_body_bytes: MAX_BODY_BYTES,
        writes: vec![
            ObjectRule::new(Registration::KIND, [Verb::Create, Verb::Patch, Verb::Delete])
                .in_namespace(settings::NAMESPACE),
        ],
    }
}

pub fn servers_with(system_uuid: &str) -> Result<Vec<Stored<Server>>> {
    let mut servers = Vec::new();
    for uuid in uuid::byte_orders(system_uuid) {
        for field in [SYSTEM_UUID, UUID] {
            servers.extend(cache::search().strict().field(field, &uuid).all()?);
        }
    }
    Ok(servers)
}

/// Wakes a registration's Server, and later removes the registration if nothing has used it.
pub fn reconcile(key: &ObjectRef) -> Result<Next> {
    let Some(registration) = cache::get::<Registration>(key.namespace.as_deref(), &key.name)? else {
        return Ok(Next::Done);
    };
    let now = runtime::now();
    let Some(left) = runtime::remaining(registration.metadata.creation_timestamp.unwrap_or(now), LIFETIME, now) else {
        return registration.delete().map(|()| Next::Done);
    };
    servers_with(&registration.data.system_uuid)?.iter().for_each(|server| runtime::wake(&server.key()));
    Ok(Next::After(left))
}
