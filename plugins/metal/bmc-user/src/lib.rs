//! Keeps an account on a BMC for each BMCUser, and rotates its password.
//!
//! A BMCUser names a new BMCSecret before that exists, and the BMC gets the password only after that. So whenever a
//! reconcile is stopped, the spec's secret or the effective one logs in.

mod decide;
mod ledger;
mod reconcile;

use std::time::Duration;

use davit_sdk::{
    Cause, Controller, Keys, Manifest, Next, ObjectRef, ObjectRule, Plugin, Resource, Result, Trigger, Verb, Watch,
    event, feature,
    redfish::{Method, RedfishRule},
    runtime,
};
use metal_api::{Bmc, BmcSecret, BmcUser, Endpoint, bmc_reset, operation};
use metal_machine::{access, account};
use serde::Deserialize;

const FINALIZER: &str = "metal.ironcore.dev/bmcuser";
const BMC_NAME: &str = "/spec/bmcRef/name";
/// An indexed field of both BMCUsers and BMCs.
const SECRET_NAME: &str = "/spec/bmcSecretRef/name";

pub struct BmcUserPlugin;

davit_sdk::export!(BmcUserPlugin);

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    insecure: bool,
    #[serde(deserialize_with = "runtime::duration")]
    bmc_reset_waiting_interval: Duration,
}

impl Plugin for BmcUserPlugin {
    type Settings = Settings;

    fn manifest() -> Manifest {
        let objects = [
            ObjectRule::new(BmcUser::KIND, [Verb::Read, Verb::Patch, Verb::PatchStatus]),
            ObjectRule::new(Bmc::KIND, [Verb::Read]),
            ObjectRule::new(BmcSecret::KIND, [Verb::Create, Verb::Delete]),
            event::permission(),
        ];
        let writes = [Method::Post, Method::Patch, Method::Delete].into_iter().flat_map(account::rules);
        let [operation, token] = operation::FIELDS;
        Manifest {
            settings: vec![access::insecure_setting(), bmc_reset::waiting_setting()],
            objects: objects.into_iter().chain(access::permissions()).collect(),
            redfish: writes.chain([RedfishRule::new(Method::Get, "/redfish/**")]).collect(),
            watches: vec![
                // An installation from before this kind may not be allowed to list it, and must stay ready.
                Watch::new(BmcUser::KIND).index([BMC_NAME]).index([SECRET_NAME]).optional(),
                Watch::new(Bmc::KIND).index([SECRET_NAME]),
                Watch::new(Endpoint::KIND),
                Watch::new(BmcSecret::KIND),
            ],
            controllers: vec![
                Controller::on_fields(BmcUser::KIND, ["/spec", "/metadata/deletionTimestamp", operation, token])
                    .trigger(
                        Trigger::new(Bmc::KIND, Keys::NamingItAt(BMC_NAME.into()))
                            .on_fields(["/spec", "/status/state"]),
                    )
                    .trigger(Trigger::new(BmcSecret::KIND, Keys::NamingItAt(SECRET_NAME.into())))
                    .finalizing(FINALIZER),
            ],
            sends_secrets: true,
            requires: vec![feature::REDFISH_SECRETS.into()],
            warnings: vec![access::insecure_warning()],
            ..davit_sdk::manifest!()
        }
    }

    fn reconcile(key: &ObjectRef, _: Cause) -> Result<Next> {
        reconcile::user(&key.name, &runtime::settings()?)
    }
}
