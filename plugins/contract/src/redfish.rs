use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::ObjectRef;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    Get,
    Post,
    Patch,
    Put,
    Delete,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Where a BMC is, and where the host finds the login for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BmcTarget {
    /// `scheme://host:port`.
    pub origin: String,
    /// Without them, only the service root can be read.
    pub credentials: Option<CredentialsRef>,
    /// Accept only the certificate with this SHA-256 fingerprint.
    pub certificate_sha256: Option<String>,
}

/// Points into an object that the plugin may `use`. Of each list, the first field present counts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CredentialsRef {
    pub object: ObjectRef,
    pub username: Vec<SecretField>,
    pub password: Vec<SecretField>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecretField {
    pub pointer: String,
    pub encoding: Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Encoding {
    Text,
    Base64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct ReadOptions {
    /// Accept a cached reply up to this old. Any write to the BMC outdates its replies.
    pub max_age_ms: u64,
    /// Read a collection whole. The body is `{"members": [resource…], "failed": [link…]}`.
    pub members: bool,
    pub poll: Option<Poll>,
}

/// Has the host poll the resource and wake the key on a change, until the key's next call ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Poll {
    pub interval_ms: u64,
    /// JSON pointers to what matters. Empty means the whole body.
    pub fields: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SendOptions {
    /// The objects that stand for the hardware affected.
    pub subjects: Vec<ObjectRef>,
    /// For a POST whose action takes a login of its own, such as an image server's. The host adds
    /// it to the body as `Username` and `Password`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub login: Option<CredentialsRef>,
}
