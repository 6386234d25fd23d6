//! What a plugin may know of the secrets that it may `use` and not read.

pub use davit_contract::{BodySecret, SecretRef};

use crate::{
    Result,
    bindings::{davit::operator::secrets as host, encode},
    redfish::CredentialsRef,
};

/// The reason of the error for an object that does not exist.
pub const NOT_FOUND: &str = "SecretNotFound";

/// A digest that changes with the secret's value. The manifest must have `sends_secrets`.
#[track_caller]
pub fn fingerprint(secret: &SecretRef) -> Result<String> {
    Ok(host::fingerprint(&encode(secret))?)
}

#[track_caller]
pub fn user_name(credentials: &CredentialsRef) -> Result<String> {
    Ok(host::user_name(&encode(credentials))?)
}
