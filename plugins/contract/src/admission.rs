//! Admission webhooks: the rules that a manifest declares, and a plugin's verdict on a request.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::Kind;

/// Asks the host to serve a webhook for a kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AdmissionRule {
    /// The kind whose objects the plugin's `admission` export reviews.
    pub kind: Kind,
    /// The operations on those objects that the plugin reviews.
    pub operations: Vec<Operation>,
}

impl AdmissionRule {
    /// The URL path of the rule's validating webhook.
    pub fn path(&self) -> String {
        Webhook { rule: self, is_mutating: false }.path()
    }
}

/// One of a manifest's admission rules, and which of its two lists has it.
#[derive(Clone, Copy, Debug)]
pub struct Webhook<'a> {
    pub rule: &'a AdmissionRule,
    pub is_mutating: bool,
}

impl Webhook<'_> {
    /// The URL path. It follows kubebuilder's convention, so that existing webhook configurations work.
    pub fn path(&self) -> String {
        let (kind, verb) = (&self.rule.kind, if self.is_mutating { "mutate" } else { "validate" });
        format!("/{verb}-{}-{}-{}", kind.group().replace('.', "-"), kind.version(), kind.kind.to_lowercase())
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

/// A plugin's answer to a request that has `mutating: true`: a verdict, and the change to make to the object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Mutation {
    #[serde(flatten)]
    pub verdict: Verdict,
    /// A JSON merge patch of the request's `object`. It counts only with the verdict `allow`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<serde_json::Value>,
}

impl From<Verdict> for Mutation {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, patch: None }
    }
}
