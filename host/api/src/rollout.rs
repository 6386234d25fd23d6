//! How a Plugin's new version proves itself, and how far it has come.

use davit_contract::{Selector, is_default};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Rollout {
    /// The objects that the new version takes first. Without a canary, it takes all of them at once.
    pub canary: Option<Canary>,
    /// How long the new version must run well as a canary, and then again with all objects. The default is 300.
    #[schemars(extend("format" = "int32"), range(max = 604_800))]
    pub proving_seconds: Option<u32>,
    /// How many objects and requests the new version may crash on. The default is 0.
    #[schemars(extend("format" = "int32"))]
    pub max_crashes: Option<u32>,
    /// The share of its objects on which the new version may keep failing. The default is 10.
    #[schemars(extend("format" = "int32"), range(max = 100))]
    pub max_failure_percent: Option<u32>,
}

/// An object is the canary's if it matches the selector and falls into the percentage.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.percent) || has(self.selector)", "message": "a canary has a percent or a selector"},
]))]
pub struct Canary {
    /// The share of the objects, which are chosen by a hash of their names. The default is 100.
    #[schemars(extend("format" = "int32"), range(min = 1, max = 100))]
    pub percent: Option<u32>,
    /// The labels that the objects must have.
    #[serde(skip_serializing_if = "is_default")]
    pub selector: Selector,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RolloutPhase {
    /// The new version has its share of the objects, and the last good one has all else.
    Canary,
    /// The new version has all objects, and can still be rolled back.
    Proving,
    Proved,
    RolledBack,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RolloutStatus {
    /// The generation of the spec that is rolled out. Any change to the spec starts again.
    pub observed_generation: i64,
    /// Canary, Proving, Proved or RolledBack.
    pub phase: RolloutPhase,
    /// When the phase began.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub since: Timestamp,
    /// What the phase waits for, or why the version was rolled back.
    pub message: String,
    /// The number of the trace that shows why the version was rolled back. The leader of that time has it.
    pub trace: Option<i64>,
}
