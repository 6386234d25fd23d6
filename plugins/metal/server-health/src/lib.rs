//! Reports the health of each Server's hardware in a condition, taints a critical one, and tells its tenant.
//! It never writes to a BMC.

mod reconcile;
mod survey;
mod verdict;

use std::time::Duration;

use davit_sdk::{
    Cause, Controller, Keys, Manifest, Next, ObjectRef, ObjectRule, Plugin, Resource, Result, Trigger, Verb, Watch,
    event,
    redfish::{Method, RedfishRule},
    runtime,
};
use metal_api::{Bmc, Server, ServerClaim, operation};
use metal_machine::access;
use serde::Deserialize;

const BMC_NAME: &str = "/spec/bmcRef/name";
const DUPLICATE_OF: &str = "/metadata/annotations/davit.dev~1duplicate-of";

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    #[serde(deserialize_with = "runtime::duration")]
    server_resync_interval: Duration,
}

pub struct ServerHealth;

davit_sdk::export!(ServerHealth);

impl Plugin for ServerHealth {
    type Settings = Settings;

    fn manifest() -> Manifest {
        let fields = [
            "/spec/systemURI",
            "/spec/bmc",
            "/spec/bmcRef",
            "/spec/serverClaimRef",
            "/spec/taints",
            DUPLICATE_OF,
            operation::FIELD,
        ];
        let moved = Trigger::new(Bmc::KIND, Keys::NamingItAt(BMC_NAME.into())).on_fields(["/spec", "/status/ip"]);
        access::declare(Manifest {
            settings: vec![access::resync_setting()],
            warnings: vec![access::insecure_warning()],
            objects: vec![
                ObjectRule::new(Server::KIND, [Verb::Patch, Verb::PatchStatus]),
                ObjectRule::new(ServerClaim::KIND, [Verb::Read, Verb::PatchStatus]),
                event::permission(),
            ],
            watches: vec![Watch::new(Server::KIND).index([BMC_NAME]), Watch::new(ServerClaim::KIND)],
            controllers: vec![Controller::on_fields(Server::KIND, fields).trigger(moved)],
            redfish: vec![RedfishRule::new(Method::Get, "/redfish/**")],
            ..davit_sdk::manifest!()
        })
    }

    fn reconcile(key: &ObjectRef, cause: Cause) -> Result<Next> {
        reconcile::server(&key.name, cause, runtime::settings::<Settings>()?.server_resync_interval)
    }
}
