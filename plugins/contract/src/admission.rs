//! Validating webhooks: the rules that a manifest declares, and a plugin's verdict on a request.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::Kind;

/// Asks the host to serve a validating webhook for a kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AdmissionRule {
    /// The kind whose objects the plugin's `admission` export reviews.
    pub kind: Kind,
    /// The operations on those objects that the plugin reviews.
    pub operations: Vec<Operation>,
}

impl AdmissionRule {
    /// The webhook's URL path. It follows kubebuilder's convention, so that existing webhook configurations work.
    pub fn path(&self) -> String {
        let Self { kind, .. } = self;
        format!("/validate-{}-{}-{}", kind.group().replace('.', "-"), kind.version(), kind.kind.to_lowercase())
    }
}

/// The operation of a Kubernetes admission request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
}

/// A plugin's answer to an admission request, as `admission.review` returns it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", tag = "verdict")]
pub enum Verdict {
    /// Admits the request.
    Allow,
    /// Refuses the request as malformed, with status 400.
    BadRequest {
        /// The explanation that the API client sees.
        message: String,
    },
    /// Refuses the request as forbidden, with status 403.
    Forbid {
        /// The explanation that the API client sees.
        message: String,
    },
    /// Refuses the request because of one field of the object, with status 422.
    Invalid {
        /// The path of the field, such as `spec.macAddress`.
        field: String,
        /// A Kubernetes cause type, such as `FieldValueDuplicate`.
        reason: String,
        /// The explanation that the API client sees.
        message: String,
    },
}
