//! The documents with which a plugin opens a BMC, reads from it and writes to it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    blob::Upload,
    credentials::{BodySecret, CredentialsRef},
    object::ObjectRef,
    resource::is_default,
};

/// An HTTP method.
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

/// A BMC's address and the place where the host finds its credentials, as `redfish.bmc.open` takes them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "BmcTarget")]
pub struct BmcAccess {
    /// The BMC's address as `http://host:port` or `https://host:port`, with an IPv6 address in brackets.
    pub origin: String,
    /// The location of the user name and the password. Without credentials, only the service root can be read.
    pub credentials: Option<CredentialsRef>,
    /// The SHA-256 fingerprint of the only TLS certificate to accept, in hex. Colons are allowed.
    pub certificate_sha256: Option<String>,
    /// Also allows TLS 1.0 and 1.1, RSA key exchange, CBC ciphers and short keys, which are all that old BMCs offer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub legacy_tls: bool,
}

/// The fields that [`BmcAccess`] had in release 0.1.0. Plugins name each of them, so this type cannot gain any.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BmcTarget {
    pub origin: String,
    pub credentials: Option<CredentialsRef>,
    pub certificate_sha256: Option<String>,
}

impl From<BmcTarget> for BmcAccess {
    fn from(BmcTarget { origin, credentials, certificate_sha256 }: BmcTarget) -> Self {
        Self { origin, credentials, certificate_sha256, ..Self::default() }
    }
}

/// The options of `redfish.bmc.read`. By default, one resource is requested from the BMC afresh.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct ReadOptions {
    /// The age in milliseconds up to which a cached reply is accepted. Any write to a BMC invalidates all of its cached
    /// replies.
    pub max_age_ms: u64,
    /// Reads every member of the collection at the path. The body of a successful reply is then a `Members` document.
    pub members: bool,
    /// Has the host go on polling the resource. Polling needs credentials, and cannot be combined with `members`.
    pub poll: Option<Poll>,
}

/// The members of a Redfish collection, which is the body of a successful `redfish.bmc.read` with `members` set.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Members {
    /// The resources that were read, in the collection's order.
    pub members: Vec<Value>,
    /// The links to the members that could not be read.
    pub failed: Vec<String>,
}

/// Asks the host to poll a Redfish resource, and to queue the key that is being reconciled when the resource changes.
/// Polling stops at the end of the key's next reconcile, unless that one asks for it again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Poll {
    /// The time between two polls, in milliseconds.
    pub interval_ms: u64,
    /// JSON pointers to the properties whose changes count. If the list is empty, any change to the body counts.
    pub fields: Vec<String>,
}

/// The options of `redfish.bmc.send`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SendOptions {
    /// The Kubernetes objects that represent the affected hardware, at most 64. Policies see them as `subjects`.
    pub subjects: Vec<ObjectRef>,
    /// Credentials that the host adds to the body as `Username` and `Password`. They are allowed only in a POST to a
    /// Redfish action that takes a login of its own, such as the one for an image server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub login: Option<CredentialsRef>,
    /// Secrets that the host puts into the body, at most 64. The manifest must have `sendsSecrets`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<BodySecret>,
    /// Says that the request leads to the erasing of disks, as when it arms the boot of a cleaning agent. Policies and
    /// the audit log then count it as `erase`, besides what the host itself makes of it.
    #[serde(skip_serializing_if = "is_default")]
    pub erases: bool,
    /// A blob to send with a POST. Policies and the audit log count the request as `flash`, whatever its path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upload: Option<Upload>,
    /// What the request is for, such as the image that it installs. The audit log shows the first 400 characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purpose: Option<String>,
    /// For a PATCH or a PUT, the ETag of the resource as the plugin read it. If the resource has another by now, the
    /// error is a conflict.
    #[serde(rename = "ifMatch", skip_serializing_if = "Option::is_none")]
    pub if_match: Option<String>,
}

/// A command to run on a BMC over SSH, with the login of its `BmcTarget`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SshCommand {
    /// The command, which the manifest must list in `ssh`.
    pub command: String,
    /// The TCP port.
    pub port: u16,
    /// The only host key to accept, as `SHA256:` and its digest in base64. Without it any key is accepted, unless the
    /// BMC's TLS certificate is verified.
    pub host_key: Option<String>,
    /// The time allowed for connecting, logging in and running the command, in milliseconds.
    pub timeout_ms: u64,
    /// The Kubernetes objects that represent the affected hardware, at most 64. Policies see them as `subjects`.
    #[serde(default)]
    pub subjects: Vec<ObjectRef>,
}
