use std::collections::BTreeMap;

use davit_contract::{Kind, Object, ObjectRef, Spec};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Inquiry = Object<InquirySpec>;

impl Spec for InquirySpec {
    const KIND: Kind = Kind::new("davit.dev/v1alpha1", "Inquiry");
    type Status = InquiryStatus;
}

/// Which object to explain.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InquirySpec {
    /// The object's group and version.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Its namespace, if it has one.
    pub namespace: Option<String>,
    /// Its name.
    pub name: String,
    /// Asks for the trace of this pass in place of the history.
    pub trace: Option<i64>,
}

impl InquirySpec {
    pub fn subject(&self) -> ObjectRef {
        let kind = Kind { api_version: self.api_version.clone().into(), kind: self.kind.clone().into() };
        kind.object(self.namespace.as_deref(), &self.name)
    }
}

/// The leader's answer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct InquiryStatus {
    /// The replica that answered.
    pub replica: Option<String>,
    /// Oldest first.
    pub passes: Vec<Pass>,
    /// What each plugin that reconciles the object does with it now.
    pub outlook: BTreeMap<String, String>,
    /// The trace, as gzip in base64.
    pub trace: Option<String>,
    /// Why there is no trace.
    pub error: Option<String>,
}

/// One call of a plugin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pass {
    /// Names its trace, on this replica.
    pub id: i64,
    /// When it began.
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// Whose call it was.
    pub plugin: String,
    /// The plugin's version, and the start of its digest.
    pub version: String,
    /// What it was reconciling.
    pub object: String,
    /// What led to it.
    pub woken_by: String,
    /// What it asked for.
    #[serde(default)]
    pub effects: Vec<Act>,
    /// How it ended.
    pub outcome: String,
}

/// One effect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Act {
    /// The request.
    pub effect: String,
    /// The object that it writes, if it writes one.
    pub target: Option<String>,
    /// What it sets, by JSON pointer.
    #[serde(default)]
    pub fields: BTreeMap<String, String>,
    /// Why it failed, if it did.
    pub error: Option<String>,
}
