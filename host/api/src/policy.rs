//! The Policy kind, whose rules restrict the effects of every plugin.

use std::{collections::BTreeMap, fmt};

use davit_contract::{Conditions, Kind, Object, Spec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Policy = Object<PolicySpec>;

impl Spec for PolicySpec {
    const KIND: Kind = Kind::new("davit.dev/v1alpha1", "Policy");
    type Status = PolicyStatus;
}

/// An effect happens only if no rule of any Policy refuses it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PolicySpec {
    /// Enforce refuses, and Audit only reports what it would refuse.
    #[serde(default)]
    #[schemars(extend("x-default" = "Enforce"))]
    pub mode: Mode,
    /// The Policy's rules, whose order does not matter.
    #[serde(default)]
    #[schemars(length(max = 64), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub rules: Vec<RuleSpec>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Mode {
    #[default]
    Enforce,
    Audit,
}

/// Matches writes to a kind, to BMCs or to other servers, and denies them, limits them or spaces them out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "[has(self.objects), has(self.redfish), has(self.http)].exists_one(given, given)",
        "message": "a rule has exactly one of objects, redfish and http",
    },
    {
        "rule": "[has(self.deny), has(self.limit), has(self.rate)].exists_one(given, given)",
        "message": "a rule has exactly one of deny, limit and rate",
    },
    {"rule": "!has(self.limit) || has(self.objects)", "message": "a limit counts objects"},
]))]
pub struct RuleSpec {
    /// The rule's name, which is unique in its Policy.
    #[schemars(pattern(r"^[a-z0-9-]{1,63}$"))]
    pub name: String,
    /// The message to show on the objects that the rule holds.
    #[schemars(length(max = 256))]
    pub message: Option<String>,
    /// Matches writes to this kind.
    pub objects: Option<ObjectMatch>,
    /// Matches writes to BMCs.
    pub redfish: Option<RedfishMatch>,
    /// Matches writes to other HTTP servers.
    pub http: Option<HttpMatch>,
    /// A CEL condition on plugin, object, effect, subjects and now that narrows the match.
    pub when: Option<String>,
    /// Refuses every write that the rule matches.
    pub deny: Option<Deny>,
    /// Bounds how many objects may be in a state.
    pub limit: Option<Limit>,
    /// Bounds how often the writes that the rule matches may happen.
    pub rate: Option<Rate>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ObjectMatch {
    /// The kind's group and version.
    pub api_version: String,
    /// The kind's name.
    pub kind: String,
}

impl From<&ObjectMatch> for Kind {
    fn from(ObjectMatch { api_version, kind }: &ObjectMatch) -> Self {
        Self { api_version: api_version.clone().into(), kind: kind.clone().into() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RedfishMatch {
    /// A path pattern, compared by segment and ignoring case. * is one segment, and a final ** any number. By default,
    /// every path matches.
    #[schemars(pattern(r"^/"))]
    pub path: Option<String>,
    /// Matches only the writes that do at least one of these things.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 16))]
    pub does: Option<Vec<Consequence>>,
}

/// Something that a write to a BMC does. One write can do several of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Consequence {
    PowerOn,
    PowerOff,
    Restart,
    PowerCut,
    BmcRestart,
    BootOverride,
    Flash,
    Settings,
    Erase,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HttpMatch {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Deny {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Limit {
    /// The most members that a group may have.
    #[schemars(extend("format" = "int32"), range(max = 1_000_000))]
    pub max: u32,
    /// A CEL condition on member: whether the object counts.
    pub counts: String,
    /// A CEL expression on member that names its group. By default, all members are in one group.
    pub per: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rate {
    /// The most effects in any window.
    #[schemars(extend("format" = "int32"), range(min = 1, max = 1000))]
    pub max: u32,
    /// The window's length, such as 1m.
    pub window: String,
}

/// Whether the Policy is valid, and what it holds back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PolicyStatus {
    /// Ready is False while a rule is invalid or cannot do what it says.
    pub conditions: Conditions,
    /// What is wrong with the rules.
    pub errors: Vec<Problem>,
    /// How many objects are held, or in Audit mode would have been in their last pass.
    pub held: i64,
    /// The first 20 of the held objects.
    pub holding: Vec<Holding>,
    /// The rules that are enforced, as JSON. While the spec is invalid, earlier rules stay enforced too.
    pub enforced: Option<String>,
    /// For each rate, when it let an effect pass and for which object.
    pub spent: BTreeMap<String, BTreeMap<String, String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// The rule's name.
    pub rule: String,
    /// The rule's field that is invalid.
    pub field: String,
    /// The line in the field's text, counted from 1.
    pub line: i64,
    /// The column in that line, counted from 1.
    pub column: i64,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rule, field, line, column, message } = self;
        write!(f, "rule {rule}, {field}, line {line}, column {column}: {message}")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Holding {
    /// The rule's name.
    pub rule: String,
    /// The plugin that asked for the effect.
    pub plugin: String,
    /// The object that the plugin was reconciling.
    pub object: String,
    /// The effect that the rule holds.
    pub effect: String,
}
