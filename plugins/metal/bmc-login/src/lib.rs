//! Rotates the password with which the operator itself logs in to a BMC.
//!
//! The BMC object names the next BMCSecret in an annotation before that exists. `spec.bmcSecretRef` changes only once
//! the new password has logged in. So whenever a reconcile is stopped, one of the two secrets logs in.

mod decide;
mod reconcile;

use std::time::Duration;

use davit_sdk::{
    Cause, Controller, Manifest, Next, ObjectRef, ObjectRule, Plugin, Resource, Result, Setting, SettingType, Verb,
    Watch, event, feature,
    redfish::{Method, RedfishRule},
    runtime,
};
use metal_api::{Bmc, BmcSecret, Endpoint, Server, operation};
use metal_machine::{access, account};
use serde::Deserialize;

/// On a BMC: the BMCSecret of a rotation that has not finished.
const NEXT_LOGIN: &str = "davit.dev/next-login";
const NEXT_LOGIN_FIELD: &str = "/metadata/annotations/davit.dev~1next-login";
const SECRET_NAME: &str = "/spec/bmcSecretRef/name";
const BMC_NAME: &str = "/spec/bmcRef/name";
const DUPLICATE_OF: &str = "/metadata/annotations/davit.dev~1duplicate-of";
const MIN_PERIOD: Duration = Duration::from_secs(3600);

pub struct BmcLogin;

davit_sdk::export!(BmcLogin);

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Settings {
    insecure: bool,
    #[serde(deserialize_with = "runtime::duration")]
    login_rotation_period: Duration,
    change_required_passwords: bool,
}

impl Plugin for BmcLogin {
    type Settings = Settings;

    fn manifest() -> Manifest {
        let objects = [
            ObjectRule::new(Bmc::KIND, [Verb::Read, Verb::Patch, Verb::PatchStatus]),
            ObjectRule::new(Server::KIND, [Verb::Read]),
            ObjectRule::new(BmcSecret::KIND, [Verb::Create, Verb::Delete]),
            event::permission(),
        ];
        let [operation, token] = operation::FIELDS;
        Manifest {
            settings: vec![
                access::insecure_setting(),
                Setting::new(
                    "login-rotation-period",
                    SettingType::Duration,
                    "How often the operator replaces its own password on each BMC; 0 is never",
                )
                .or("0"),
                Setting::new(
                    "change-required-passwords",
                    SettingType::Boolean,
                    "Replace the operator's own password on a BMC that demands a new one",
                )
                .or("false"),
            ],
            objects: objects.into_iter().chain(access::permissions()).collect(),
            redfish: account::rules(Method::Patch)
                .into_iter()
                .chain([RedfishRule::new(Method::Get, "/redfish/**")])
                .collect(),
            watches: vec![
                Watch::new(Bmc::KIND).index([NEXT_LOGIN_FIELD]).index([SECRET_NAME]),
                Watch::new(Server::KIND).index([BMC_NAME]).index([DUPLICATE_OF]),
                Watch::new(Endpoint::KIND),
                Watch::new(BmcSecret::KIND),
            ],
            // One at a time, so that a fault that affects the whole fleet meets the brake.
            controllers: vec![
                Controller::on_fields(Bmc::KIND, [operation, token, SECRET_NAME, "/status/conditions"]).serial(),
            ],
            sends_secrets: true,
            requires: vec![feature::REDFISH_SECRETS.into()],
            warnings: vec![access::insecure_warning()],
            ..davit_sdk::manifest!()
        }
    }

    fn check(settings: &Settings) -> Result<(), String> {
        let period = settings.login_rotation_period;
        (period.is_zero() || period >= MIN_PERIOD)
            .then_some(())
            .ok_or("login-rotation-period must be 0, or at least 1h".into())
    }

    fn reconcile(key: &ObjectRef, _: Cause) -> Result<Next> {
        reconcile::bmc(&key.name, &runtime::settings()?)
    }
}
