//! Validates and builds the Redfish `SimpleUpdate` request.

use davit_sdk::{
    Result,
    redfish::{self, Bmc, CredentialsRef, Encoding, Method, SecretField},
};
use metal_api::{Readiness, Update};
use metal_machine::{LONG_LIVED, SERVICE_ROOT, allowable_values, text};
use serde_json::{Value, json};

use super::SECRET;
use crate::{Request, settings::Settings};

const FORCE: &str = "Force";

pub struct Action {
    target: String,
    is_dell: bool,
    /// The namespace of the image's Secret.
    namespace: String,
}

impl Action {
    /// Finds the BMC's `SimpleUpdate` action. The inner error says why this BMC cannot take this update.
    pub fn find(bmc: &Bmc, update: &Update, settings: &Settings) -> Result<Result<Self, Readiness>> {
        let invalid = |message: String| Ok(Err(Readiness::stuck("InvalidUpdate", message)));
        if update.version.is_empty() || update.image.uri.is_empty() {
            return invalid("version and image.URI must not be empty".into());
        }
        if let Some(policy) = given(&update.update_policy).filter(|policy| *policy != FORCE) {
            return invalid(format!("updatePolicy takes only {FORCE}, not {policy:?}"));
        }
        let namespace = given(&update.image.secret_namespace).unwrap_or(&settings.manager_namespace);
        if namespace != settings.manager_namespace && namespace != settings.firmware_source_namespace {
            return invalid(format!(
                "image.secretRef is in the namespace {namespace:?}, which is neither --manager-namespace nor --firmware-source-namespace"
            ));
        }
        let root = bmc.get(SERVICE_ROOT, LONG_LIVED)?.success()?;
        let service = redfish::link(&root["UpdateService"]).map(|link| bmc.get(link, LONG_LIVED)?.success());
        let service = service.transpose()?.unwrap_or_default();
        let action = &service["Actions"]["#UpdateService.SimpleUpdate"];
        let Some(target) = text(&action["target"]) else {
            return Ok(Err(Readiness::stuck("UpdateUnsupported", "the BMC offers no SimpleUpdate")));
        };
        if let Some(protocol) = given(&update.image.transfer_protocol) {
            let offered = allowable_values(bmc, action, "TransferProtocol")?;
            if !offered.is_empty() && !offered.iter().any(|offer| offer == protocol) {
                return invalid(format!(
                    "image.transferProtocol takes one of {}, not {protocol:?}",
                    offered.join(", ")
                ));
            }
        }
        let systems = metal_machine::systems(bmc, LONG_LIVED)?;
        let is_dell = systems.iter().flatten().any(|system| system.is_made_by("Dell"));
        Ok(Ok(Self { target, is_dell, namespace: namespace.into() }))
    }

    /// Builds the request. It only refers to the Secret with the image's credentials, which the host fills in.
    pub fn request(&self, update: &Update, targets: Vec<String>) -> Request {
        let optional = [
            ("TransferProtocol", given(&update.image.transfer_protocol).map(Value::from)),
            ("ForceUpdate", given(&update.update_policy).map(|_| true.into())),
            ("Targets", (!targets.is_empty()).then(|| targets.into())),
            // Without this, an iDRAC leaves the job waiting for a reboot.
            ("@Redfish.OperationApplyTime", self.is_dell.then(|| "Immediate".into())),
        ];
        let mut body = json!({"ImageURI": update.image.uri});
        for (name, value) in optional {
            if let Some(value) = value {
                body[name] = value;
            }
        }
        let field = |key| vec![SecretField { pointer: format!("/data/{key}"), encoding: Encoding::Base64 }];
        let secret = update.image.secret_ref.as_ref().filter(|secret| !secret.name.is_empty());
        let login = secret.map(|secret| CredentialsRef {
            object: SECRET.object(Some(&self.namespace), &secret.name),
            username: field("username"),
            password: field("password"),
        });
        Request { login, ..Request::new(Method::Post, &self.target, body) }
    }
}

fn given(field: &Option<String>) -> Option<&str> {
    field.as_deref().filter(|text| !text.is_empty())
}
