//! The record of the password that the operator has given to its own account on a BMC.

use davit_sdk::Timestamp;
use serde::{Deserialize, Serialize};

use crate::record::Record;

/// On a BMC, and copied to its Endpoint: the last rotation of the operator's login.
#[derive(Clone, Serialize, Deserialize)]
pub struct RotatedLogin {
    /// The generated BMCSecret that has the password.
    pub secret: String,
    pub time: Timestamp,
    /// The generated BMCSecret before it, until that is deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former: Option<String>,
}

impl Record for RotatedLogin {
    const ANNOTATION: &str = "davit.dev/login";
}
