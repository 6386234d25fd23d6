//! The registry that discovery agents post to.
//!
//! Each registration is a ConfigMap, so it counts whichever replica received it.

mod boot_state;
mod matching;
mod report;
mod routes;

use davit_sdk::{
    Kind, Listener, Metadata, Next, ObjectRef, ObjectRule, Resource, Result, Selector, Stored, Verb, Watch, cache,
    runtime,
};
use metal_api::{BootConfiguration, NetworkInterface, Server};
use metal_machine::uuid;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use self::report::Report;
pub use self::{matching::match_registrations, routes::serve};
use crate::{
    SYSTEM_UUID, UUID,
    settings::{self, Settings},
};

const LABEL: &str = "davit.dev/registration";
const REGISTERED_UUID: &str = "fold:/data/systemUUID";
const MAX_BODY_BYTES: u32 = 1 << 20;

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

    pub fn interfaces(&self) -> Vec<NetworkInterface> {
        self.report().interfaces()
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
            ObjectRule::new(BootConfiguration::KIND, [Verb::PatchStatus]),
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
pub fn reconcile(key: &ObjectRef, settings: &Settings) -> Result<Next> {
    let Some(registration) = cache::get::<Registration>(key.namespace.as_deref(), &key.name)? else {
        return Ok(Next::Done);
    };
    let now = runtime::now();
    let Some(left) = runtime::remaining(
        registration.metadata.creation_timestamp.unwrap_or(now),
        settings.registry_data_max_age,
        now,
    ) else {
        return registration.delete().map(|()| Next::Done);
    };
    servers_with(&registration.data.system_uuid)?.iter().for_each(|server| runtime::wake(&server.key()));
    Ok(Next::After(left))
}
