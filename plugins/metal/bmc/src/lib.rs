//! Reports what a BMC says of itself, and keeps a Server for each of its systems that can boot.

mod held;
mod reconcile;
mod servers;

use std::time::Duration;

use davit_sdk::{
    Cause, Controller, Keys, Manifest, Next, ObjectRef, ObjectRule, Plugin, Resource, Result, Setting, SettingType,
    Trigger, Verb, Watch, event,
    redfish::{Method, RedfishRule},
    runtime,
};
use metal_api::{Bmc, BmcSecret, BmcSettings, Endpoint, Server};
use metal_machine::access;
use serde::Deserialize;

const ENDPOINT_NAME: &str = "/spec/endpointRef/name";
const SECRET_NAME: &str = "/spec/bmcSecretRef/name";
const BMC_NAME: &str = "/spec/bmcRef/name";

pub struct BmcPlugin;

davit_sdk::export!(BmcPlugin);

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    insecure: bool,
    #[serde(deserialize_with = "runtime::duration")]
    server_resync_interval: Duration,
    #[serde(deserialize_with = "runtime::duration")]
    restore_grace_period: Duration,
}

impl Plugin for BmcPlugin {
    type Settings = Settings;

    fn manifest() -> Manifest {
        let objects = [
            ObjectRule::new(Bmc::KIND, [Verb::Read, Verb::Patch, Verb::PatchStatus]),
            ObjectRule::new(Server::KIND, [Verb::Read, Verb::Create, Verb::Patch]),
            ObjectRule::new(BmcSettings::KIND, [Verb::Delete]),
            event::permission(),
        ];
        let kept_fields = [
            "/metadata/labels",
            "/metadata/ownerReferences",
            BMC_NAME,
            "/spec/systemURI",
            "/spec/systemUUID",
            "/spec/uuid",
            // A maintenance is when the BMC's firmware changes.
            "/spec/serverMaintenanceRef",
            "/metadata/annotations/davit.dev~1duplicate-of",
        ];
        let held_fields = [
            "/spec/serverClaimRef",
            "/spec/serverMaintenanceRef",
            "/metadata/annotations/davit.dev~1released",
            "/metadata/annotations/davit.dev~1owner-unknown",
        ];
        // Not every annotation: the list of held systems changes with each claim, and needs no look at the BMC.
        let own_fields = [
            "/spec",
            "/status",
            "/metadata/labels",
            "/metadata/deletionTimestamp",
            "/metadata/annotations/metal.ironcore.dev~1operation",
            "/metadata/annotations/davit.dev~1certificate-sha256",
        ];
        let help = "How long a restored BMC waits for its Servers to be restored before it makes them anew";
        let restore_grace = Setting::new("restore-grace-period", SettingType::Duration, help).or("1m");
        Manifest {
            settings: vec![access::insecure_setting(), access::resync_setting(), restore_grace],
            objects: objects.into_iter().chain(access::permissions()).collect(),
            redfish: vec![RedfishRule::new(Method::Get, "/redfish/**")],
            watches: vec![
                Watch::new(Bmc::KIND).index([ENDPOINT_NAME]).index([SECRET_NAME]),
                Watch::new(Server::KIND).index([BMC_NAME]),
                Watch::new(Endpoint::KIND),
                Watch::new(BmcSecret::KIND),
            ],
            controllers: vec![
                Controller::on_fields(Server::KIND, held_fields),
                Controller::on_fields(Bmc::KIND, own_fields)
                    .trigger(Trigger::new(Server::KIND, Keys::Owner).on_fields(kept_fields))
                    .trigger(Trigger::new(Endpoint::KIND, Keys::NamingItAt(ENDPOINT_NAME.into())).on_fields(["/spec"]))
                    .trigger(Trigger::new(BmcSecret::KIND, Keys::NamingItAt(SECRET_NAME.into()))),
            ],
            warnings: vec![access::insecure_warning()],
            ..davit_sdk::manifest!()
        }
    }

    fn reconcile(key: &ObjectRef, _: Cause) -> Result<Next> {
        if key.kind == Server::KIND {
            held::reconcile(&key.name)
        } else {
            reconcile::bmc(&key.name, &runtime::settings()?)
        }
    }
}
