use serde::{Deserialize, Serialize};

use crate::object::Kind;

/// Asks the host to serve a validating webhook for a kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AdmissionRule {
    pub kind: Kind,
    pub operations: Vec<Operation>,
}

impl AdmissionRule {
    /// The URL path, by kubebuilder's convention, so that existing webhook configurations work.
    pub fn path(&self) -> String {
        let Self { kind, .. } = self;
        format!("/validate-{}-{}-{}", kind.group().replace('.', "-"), kind.version(), kind.kind.to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
}

/// A plugin's answer to an admission request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", tag = "verdict")]
pub enum Verdict {
    Allow,
    /// Answered with 400.
    BadRequest {
        message: String,
    },
    /// Answered with 403.
    Forbid {
        message: String,
    },
    /// Answered with 422. `reason` is a Kubernetes cause type, such as `FieldValueDuplicate`.
    Invalid {
        field: String,
        reason: String,
        message: String,
    },
}
