//! The Inquiry kind, through which `davit explain` asks the leader about an object.

use std::collections::BTreeMap;

use davit_contract::{Kind, Object, ObjectRef, Spec};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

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
    /// The object's kind.
    pub kind: String,
    /// The object's namespace, if it has one.
    pub namespace: Option<String>,
    /// The object's name.
    pub name: String,
    /// The id of a pass whose trace is wanted in place of the object's history.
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
    /// The recent plugin calls that concern the object, oldest first.
    pub passes: Vec<Pass>,
    /// The time from which no call is missing in passes.
    #[schemars(with = "Option<String>")]
    pub since: Option<Timestamp>,
    /// By plugin, what each plugin that reconciles the object is doing with it at present.
    pub outlook: BTreeMap<String, String>,
    /// The requested trace, as gzip in base64.
    pub trace: Option<String>,
    /// Why the requested trace cannot be given.
    pub error: Option<String>,
}

/// One call of a plugin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pass {
    /// The id of the call's trace, which is valid only on this replica.
    pub id: i64,
    /// When the call began.
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// The plugin that was called.
    pub plugin: String,
    /// The plugin's version, and the start of its digest.
    pub version: String,
    /// The object that the plugin was reconciling.
    pub object: String,
    /// What triggered the call.
    pub woken_by: String,
    /// The effects that the plugin asked for.
    #[serde(default)]
    pub effects: Vec<EffectSummary>,
    /// How the call ended.
    pub outcome: String,
    /// Why the call failed or had an effect refused. A conflict, which only calls for another try, is left out.
    pub failure: Option<String>,
    /// What the plugin said of its steps, in the Events that it recorded.
    #[serde(default)]
    pub sentences: Vec<Sentence>,
}

/// The message of an Event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sentence {
    /// When the Event was recorded.
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// The object that the Event is about.
    pub object: String,
    /// Whether the Event's type is Warning.
    pub is_warning: bool,
    /// The Event's message.
    pub text: String,
}

impl Sentence {
    /// Reads a core Event, and returns the object that it is about too. `otherwise` is the time of one that has none.
    pub fn of_event(event: &Value, otherwise: Timestamp) -> Option<(ObjectRef, Self)> {
        let field = |name: &str| event["involvedObject"][name].as_str();
        let kind = Kind { api_version: field("apiVersion")?.to_owned().into(), kind: field("kind")?.to_owned().into() };
        let about = kind.object(field("namespace"), field("name")?);
        let sentence = Self {
            time: event["lastTimestamp"].as_str().and_then(|time| time.parse().ok()).unwrap_or(otherwise),
            object: format!("{:.600}", about.to_string()),
            is_warning: event["type"] == "Warning",
            text: format!("{:.1000}", event["message"].as_str()?),
        };
        Some((about, sentence))
    }
}

/// One effect that a plugin asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct EffectSummary {
    /// A summary of the request.
    pub effect: String,
    /// The Kubernetes object that the effect writes, if any.
    pub target: Option<String>,
    /// The values that the effect sets, by JSON pointer.
    #[serde(default)]
    pub fields: BTreeMap<String, String>,
    /// Why the effect failed, if it did.
    pub error: Option<String>,
    /// Whether it failed only because the object had changed, which calls for another try.
    #[serde(default, rename = "isConflict")]
    pub is_conflict: bool,
}
