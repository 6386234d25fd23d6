//! Turns an Endpoint into a BMC and its BMCSecret, going by the prefix of its MAC address.
//!
//! This is the only bundled plugin that sees BMC passwords, so it also validates changes to BMCSecrets.

mod admission;
mod prefixes;
mod reconcile;

use davit_sdk::{
    AdmissionRule, Cause, Controller, Keys, Manifest, Next, ObjectRef, ObjectRule, Operation, Plugin, Resource, Result,
    Setting, SettingType, Trigger, Verb, Verdict, Watch, event,
    redfish::{Method, RedfishRule},
    runtime,
};
use metal_api::{Bmc, BmcSecret, Endpoint};
use metal_machine::{SERVICE_ROOT, access};
use serde::Deserialize;

const MAC_ADDRESS: &str = "fold:/spec/macAddress";

pub struct EndpointPlugin;

davit_sdk::export!(EndpointPlugin);

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    insecure: bool,
    #[serde(default)]
    mac_prefixes_file: String,
}

impl Plugin for EndpointPlugin {
    type Settings = Settings;

    fn manifest() -> Manifest {
        let prefixes =
            Setting::new("mac-prefixes-file", SettingType::File, "YAML or JSON that says which MAC prefixes are BMCs");
        Manifest {
            settings: vec![access::insecure_setting(), prefixes],
            objects: vec![
                ObjectRule::new(Endpoint::KIND, [Verb::Read, Verb::Patch, Verb::PatchStatus]),
                ObjectRule::new(Bmc::KIND, [Verb::Read, Verb::Create, Verb::Patch]),
                ObjectRule::new(BmcSecret::KIND, [Verb::Read, Verb::Create, Verb::Patch]),
                event::permission(),
            ],
            redfish: vec![RedfishRule::new(Method::Get, SERVICE_ROOT)],
            watches: vec![
                Watch::new(Endpoint::KIND).index([MAC_ADDRESS]),
                Watch::new(Bmc::KIND),
                Watch::new(BmcSecret::KIND),
            ],
            controllers: vec![
                Controller::on_fields(
                    Endpoint::KIND,
                    ["/spec", "/metadata/annotations", "/metadata/deletionTimestamp"],
                )
                .trigger(Trigger::new(Bmc::KIND, Keys::ReferencedAt("/metadata".into())).on_fields([
                    "/spec",
                    "/metadata/ownerReferences",
                    "/metadata/annotations/davit.dev~1systems",
                    "/metadata/annotations/davit.dev~1login",
                ]))
                .trigger(Trigger::new(BmcSecret::KIND, Keys::ReferencedAt("/metadata".into()))),
            ],
            admission: vec![
                AdmissionRule { kind: Endpoint::KIND, operations: vec![Operation::Create, Operation::Update] },
                AdmissionRule { kind: BmcSecret::KIND, operations: vec![Operation::Update] },
            ],
            secret_kinds: Some(vec![BmcSecret::KIND]),
            warnings: vec![access::insecure_warning()],
            // metal-operator exits on a bad value for one of these settings, and deployments count on that.
            essential: true,
            ..davit_sdk::manifest!()
        }
    }

    fn check(settings: &Settings) -> Result<(), String> {
        prefixes::parse(&settings.mac_prefixes_file).map(drop)
    }

    fn reconcile(key: &ObjectRef, _: Cause) -> Result<Next> {
        reconcile::endpoint(&key.name, &runtime::settings()?)
    }

    fn review(request: &davit_sdk::admission::Request) -> Result<Verdict> {
        if request.concerns::<BmcSecret>() { admission::secret(request) } else { admission::endpoint(request) }
    }
}
