//! Asks the cloud credential operator for the driver's Secret, which the plugin never writes.

use davit_sdk::{Kind, Object, Result, Spec, cluster};
use openshift_api::{CredentialsRequestStatus, OperatorCondition};
use serde::{Deserialize, Serialize};

use crate::{
    by_generation,
    kinds::CredentialsRequest,
    manifests::Manifests,
    pass::{Explanation, Pass, prefix_with_object},
    unstructured::{Unstructured, set_field},
};

pub type CloudCredential = Object<CloudCredentialSpec>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CloudCredentialSpec {
    credentials_mode: Option<String>,
}

impl Spec for CloudCredentialSpec {
    const KIND: Kind = Kind::new("operator.openshift.io/v1", "CloudCredential");
    type Status = IgnoredStatus;
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct IgnoredStatus {}

enum Credentials {
    /// The administrator writes the Secret.
    Manual,
    Requested,
    Provisioned,
}

pub fn sync(pass: &mut Pass) -> Result<()> {
    let Some(desired) = Manifests::read(&pass.settings)?.of::<CredentialsRequest>().next() else { return Ok(()) };
    let with_object_name = prefix_with_object::<CredentialsRequest>(&desired);
    let (failures, conditions) = match request(pass, desired) {
        Ok(credentials) => (Vec::new(), conditions(pass, credentials).into()),
        Err(error) => (vec![with_object_name(error)], Vec::new()),
    };
    pass.report_degraded("CredentialsRequestControllerDegraded", failures, conditions)
}

fn request(pass: &mut Pass, mut desired: Unstructured) -> Result<Credentials> {
    if is_manual()? {
        return Ok(Credentials::Manual);
    }
    set_field(&mut desired.body, &["spec", "secretRef", "namespace"], pass.settings.namespace.as_str());
    let status: CredentialsRequestStatus =
        by_generation::apply::<CredentialsRequest>(pass, desired)?.0.read("status")?;
    Ok(if status.provisioned { Credentials::Provisioned } else { Credentials::Requested })
}

/// Whether the cluster's credentials mode is Manual. The read is live, because the watch on this kind is optional and
/// the host does not wait for its cache to sync.
fn is_manual() -> Result<bool> {
    match cluster::get::<CloudCredential>(None, "cluster") {
        Err(error) if error.reason == "KindNotServed" => Ok(false),
        found => Ok(found?.is_some_and(|cloud| cloud.spec.credentials_mode.as_deref() == Some("Manual"))),
    }
}

fn conditions(pass: &Pass, credentials: Credentials) -> [OperatorCondition; 2] {
    let (is_available, why) = match credentials {
        Credentials::Manual => (true, Explanation("CredentialsDisabled", "The cluster's credentials mode is Manual")),
        Credentials::Requested => (
            false,
            Explanation("CredentialsNotProvisionedYet", "The cloud credential operator has yet to write the Secret"),
        ),
        Credentials::Provisioned => (true, Explanation::AS_EXPECTED),
    };
    [
        pass.condition("CredentialsRequestControllerAvailable", is_available, why),
        pass.condition("CredentialsRequestControllerProgressing", !is_available, why),
    ]
}
