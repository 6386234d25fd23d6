//! The spec and status fields that all flows share. A flow is a BIOS or BMC settings or version object.

use davit_sdk::{Conditions, is_default, open_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::MaintenancePolicy;

/// The maintenance and retry policies of a flow.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    /// The policy of the maintenance to request: OwnerApproval or Enforced.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("enum" = ["OwnerApproval", "Enforced", ""]))]
    pub server_maintenance_policy: MaintenancePolicy,
    /// Whether a failure is retried automatically.
    pub retry_policy: Option<RetryPolicy>,
}

/// How often a failed change is retried automatically.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RetryPolicy {
    /// How many retries may follow the first failure. The default is the operator's
    /// --default-failed-auto-retry-count.
    #[schemars(range(min = 0, max = 10))]
    pub max_attempts: Option<i32>,
}

/// The progress of the work.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FlowStatus {
    /// Pending; InProgress; Applied for settings and Completed for a version; or Failed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub state: FlowState,
    /// Ready tells what the flow is waiting for, or why it failed. The other conditions record what has been done, so
    /// that it is not done twice.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conditions: Conditions,
    /// The generation of the spec that this status describes.
    pub observed_generation: Option<i64>,
    /// How many attempts in a row have failed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failed_attempts: i32,
}

open_enum!(FlowState { Pending, InProgress, Processing, Applied, Completed, Failed });
