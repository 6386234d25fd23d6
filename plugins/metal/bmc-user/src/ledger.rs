//! What has been done for a BMCUser, kept in an annotation.

use metal_api::record::Record;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ledger {
    /// The BMC and the name of the account that the BMCUser manages, whatever its spec says later.
    pub bmc: String,
    pub user_name: String,
    /// The BMCSecrets that the plugin has made or is about to make. It deletes no others.
    pub generated: Vec<String>,
    /// The fingerprint of the last password that was sent, and what came of it.
    pub written: Option<(String, Outcome)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    /// The BMC refused the password, and does not let it log in.
    Refused,
    Accepted,
    /// The password has logged in.
    Verified,
}

impl Record for Ledger {
    const ANNOTATION: &str = "davit.dev/account";
}
