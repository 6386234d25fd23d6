//! Binds each ServerClaim to one Server, and releases it again.
//!
//! The Server's `serverClaimRef` is the lock. It is written first, conditional on the resourceVersion, so the next
//! reconcile finds the Server by it even if a later write fails.

mod booting;
mod candidate;
mod decide;
mod reconcile;
mod review;
mod wake;

use davit_sdk::{
    Cause, Controller, Keys, Manifest, Next, ObjectRef, ObjectRule, Plugin, Resource, Result, Setting, SettingType,
    Trigger, Verb, Watch, event, runtime,
};
use metal_api::{BootConfiguration, Server, ServerClaim, ServerMaintenance, ServerReadinessRule, boot, cleaning};
use serde::Deserialize;

const CONCURRENCY: &str = "server-claim-max-concurrent-reconciles";

// Indexed fields of claims and maintenances.
const SERVER_NAME: &str = "/spec/serverRef/name";
// Indexed fields of Servers.
const CLAIM_NAMESPACE: &str = "/spec/serverClaimRef/namespace";
const CLAIM_NAME: &str = "/spec/serverClaimRef/name";
const STATE: &str = "/status/state";
const POWER_STATE: &str = "/status/powerState";
const UNCLAIMABLE: &str = "/spec/unclaimable";

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    boot_url: Option<String>,
    cleaning: String,
}

pub struct ServerClaimPlugin;

davit_sdk::export!(ServerClaimPlugin);

impl Plugin for ServerClaimPlugin {
    type Settings = Settings;

    fn manifest() -> Manifest {
        let claims = Controller::new(ServerClaim::KIND)
            .finalizing(metal_api::names::CLAIM_FINALIZER)
            .trigger(Trigger::new(Server::KIND, Keys::ReferencedAt("/spec/serverClaimRef".into())))
            .trigger(Trigger::new(Server::KIND, Keys::NamingItAt(SERVER_NAME.into())))
            // Map by name and not by owner, since a foreign boot configuration with the claim's name blocks the claim.
            .trigger(Trigger::new(BootConfiguration::KIND, Keys::ReferencedAt("/metadata".into())))
            .concurrency_from(CONCURRENCY);
        let free_servers = Controller::on_fields(
            Server::KIND,
            ["/metadata/labels", "/metadata/annotations", "/spec", STATE, POWER_STATE],
        )
        .trigger(Trigger::new(ServerMaintenance::KIND, Keys::ReferencedAt("/spec/serverRef".into())));
        Manifest {
            settings: vec![
                Setting::new(CONCURRENCY, SettingType::Number, "Reconcile at most this many claims at once"),
                boot::url_setting(),
                cleaning::setting(),
            ],
            objects: vec![
                ObjectRule::new(ServerClaim::KIND, [Verb::Read, Verb::Patch, Verb::PatchStatus]),
                ObjectRule::new(Server::KIND, [Verb::Read, Verb::Patch]),
                ObjectRule::new(BootConfiguration::KIND, [Verb::Read, Verb::Create, Verb::Patch, Verb::Delete]),
                ObjectRule::new(ServerMaintenance::KIND, [Verb::Read]),
                ObjectRule::new(ServerReadinessRule::KIND, [Verb::Read]),
                event::permission(),
            ],
            watches: vec![
                Watch::new(ServerClaim::KIND).index([SERVER_NAME]).index([review::PHASE]),
                Watch::new(Server::KIND).index([CLAIM_NAMESPACE, CLAIM_NAME]).index([
                    STATE,
                    POWER_STATE,
                    CLAIM_NAME,
                    UNCLAIMABLE,
                ]),
                Watch::new(BootConfiguration::KIND),
                // Some of metal-operator's releases lack one of these kinds.
                Watch::new(ServerMaintenance::KIND).index([SERVER_NAME]).optional(),
                Watch::new(ServerReadinessRule::KIND).optional(),
            ],
            controllers: vec![claims, free_servers, review::controller()],
            ..davit_sdk::manifest!()
        }
    }

    fn check(settings: &Settings) -> Result<(), String> {
        settings.cleaning.parse::<cleaning::Mode>().map(drop).map_err(|cause| format!("--cleaning: {cause}"))
    }

    fn reconcile(key: &ObjectRef, cause: Cause) -> Result<Next> {
        if key.kind == Server::KIND {
            wake::reconcile(&key.name, cause)
        } else if key.kind == ServerReadinessRule::KIND {
            review::reconcile(&key.name, cause)
        } else {
            reconcile::claim(key, &runtime::settings()?)
        }
    }
}
