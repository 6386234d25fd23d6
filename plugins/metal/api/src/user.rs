//! The BMCUser kind, which keeps an account on a BMC.

use davit_sdk::{Conditions, LocalRef, Timestamp, is_default};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kind;

kind!(BmcUser = "BMCUser", BmcUserSpec, BmcUserStatus);

/// The account, and the BMC that should have it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BmcUserSpec {
    /// The account's user name.
    pub user_name: String,
    /// The account's Redfish role, such as Administrator, Operator or ReadOnly.
    #[serde(rename = "roleID")]
    pub role_id: String,
    /// A note for people. The operator does not read it.
    pub description: Option<String>,
    /// How often the password is replaced, such as 720h. If left out, it is replaced only on request or on expiry.
    pub rotation_period: Option<String>,
    /// The BMC. Without it, nothing is done.
    pub bmc_ref: Option<LocalRef>,
    /// The BMCSecret with the password that the account should have. The operator fills it in if it is left out, and
    /// changes it at each rotation.
    pub bmc_secret_ref: Option<LocalRef>,
}

/// The account as last seen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BmcUserStatus {
    /// The account's Id on the BMC.
    pub id: Option<String>,
    /// The BMCSecret that is known to log in.
    #[serde(rename = "effectiveBMCSecretRef")]
    pub effective_bmc_secret_ref: Option<LocalRef>,
    /// When the password was last set.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub last_rotation: Option<Timestamp>,
    /// When the BMC says that the password expires.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub password_expiration: Option<Timestamp>,
    /// Ready tells whether the account is as the spec asks, or why not.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conditions: Conditions,
}
