//! Asks the cloud credential operator for the driver's Secret, which the plugin never writes.

use davit_sdk::{Kind, Object, Result, Spec, cluster};
use openshift_api::{CredentialsRequestStatus, OperatorCondition};
use serde::{Deserialize, Serialize};

use crate::{
    document::{Document, put},
    kinds::CredentialsRequest,
    manifests::Manifests,
    pass::{Pass, Why, naming},
    tracked,
};

pub type CloudCredential = Object<CloudCredentialSpec>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CloudCredentialSpec {
    credentials_mode: Option<String>,
}

impl Spec for CloudCredentialSpec {
    const KIND: Kind = Kind::new("operator.openshift.io/v1", "CloudCredential");
    type Status = Unread;
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Unread {}

enum Credentials {
    /// The administrator writes the Secret.
    Manual,
    Requested,
    Provisioned,
}

pub fn sync(pass: &mut Pass) -> Result<()> {
    let Some(desired) = Manifests::read(&pass.settings)?.of::<CredentialsRequest>().next() else { return Ok(()) };
    let named = naming::<CredentialsRequest>(&desired);
    let (failures, conditions) = match request(pass, desired) {
        Ok(credentials) => (Vec::new(), conditions(pass, credentials).into()),
        Err(error) => (vec![named(error)], Vec::new()),
    };
    pass.conclude("CredentialsRequestControllerDegraded", failures, conditions)
}

fn request(pass: &mut Pass, mut desired: Document) -> Result<Credentials> {
    if is_manual()? {
        return Ok(Credentials::Manual);
    }
    put(&mut desired.body, &["spec", "secretRef", "namespace"], pass.settings.namespace.as_str());
    let status: CredentialsRequestStatus = tracked::apply::<CredentialsRequest>(pass, desired)?.0.read("status")?;
    Ok(if status.provisioned { Credentials::Provisioned } else { Credentials::Requested })
}

/// Read live, since nothing waits for the cache of a kind that a cluster may lack.
fn is_manual() -> Result<bool> {
    match cluster::get::<CloudCredential>(None, "cluster") {
        Err(error) if error.reason == "KindNotServed" => Ok(false),
        found => Ok(found?.is_some_and(|cloud| cloud.spec.credentials_mode.as_deref() == Some("Manual"))),
    }
}

fn conditions(pass: &Pass, credentials: Credentials) -> [OperatorCondition; 2] {
    let (is_available, why) = match credentials {
        Credentials::Manual => (true, Why("CredentialsDisabled", "The cluster's credentials mode is Manual")),
        Credentials::Requested => {
            (false, Why("CredentialsNotProvisionedYet", "The cloud credential operator has yet to write the Secret"))
        }
        Credentials::Provisioned => (true, Why::AS_EXPECTED),
    };
    [
        pass.condition("CredentialsRequestControllerAvailable", is_available, why),
        pass.condition("CredentialsRequestControllerProgressing", !is_available, why),
    ]
}
