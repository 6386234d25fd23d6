//! The CredentialsRequest kind, with which a CSI driver asks for its cloud credentials.

use davit_sdk::{FullRef, Kind, Object, Spec, is_default};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::crds::any_object;

pub type CredentialsRequest = Object<CredentialsRequestSpec>;

impl Spec for CredentialsRequestSpec {
    const KIND: Kind = Kind::new("cloudcredential.openshift.io/v1", "CredentialsRequest");
    type Status = CredentialsRequestStatus;
}

/// Which credentials are wanted, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CredentialsRequestSpec {
    /// The Secret to write.
    pub secret_ref: FullRef,
    /// The permissions that the credentials need, in the cloud provider's own format.
    #[serde(default)]
    #[schemars(schema_with = "any_object")]
    pub provider_spec: Option<Value>,
    /// The ServiceAccounts that will use short-lived tokens.
    #[serde(default, skip_serializing_if = "is_default")]
    pub service_account_names: Vec<String>,
    /// The path at which the pods of those ServiceAccounts find the short-lived token.
    pub cloud_token_path: Option<String>,
}

/// What the credential operator reports. It may add fields of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub struct CredentialsRequestStatus {
    /// Whether the Secret has been written.
    #[serde(default)]
    pub provisioned: bool,
}
