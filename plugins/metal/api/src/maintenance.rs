//! The ServerMaintenance kind, which takes a Server out of service.

use davit_sdk::{Conditions, LocalRef, is_default, open_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{BootConfigurationSpec, Led, Power, kind};

kind!(ServerMaintenance = "ServerMaintenance", ServerMaintenanceSpec, ServerMaintenanceStatus);

/// The Server to take out of service, and what to do with it meanwhile.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServerMaintenanceSpec {
    /// The Server to take.
    pub server_ref: LocalRef,
    /// Decides when a claimed Server is taken: OwnerApproval waits for the claim's approval, and Enforced does not.
    /// With no policy, the maintenance waits until the claim is gone.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("enum" = ["OwnerApproval", "Enforced", ""]))]
    pub policy: MaintenancePolicy,
    /// The power state during the maintenance: On or Off. If left out, the power stays as it is.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("enum" = ["On", "Off", ""]))]
    pub server_power: Power,
    /// What to boot during the maintenance.
    pub server_boot_configuration_template: Option<BootTemplate>,
    /// Of the maintenances that could take the Server, the highest priority goes first, then an Enforced one, and then
    /// the oldest.
    #[schemars(extend("x-default" = 0))]
    pub priority: Option<i32>,
    /// The state of the machine's LED during the maintenance: Lit, Blinking or Off.
    #[serde(rename = "locatorLED", default, skip_serializing_if = "is_default")]
    pub locator_led: Led,
}

open_enum!(MaintenancePolicy { OwnerApproval, Enforced });

/// A ServerBootConfiguration to create.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BootTemplate {
    /// A display name. The ServerBootConfiguration itself takes the maintenance's name.
    pub name: String,
    /// The spec of the ServerBootConfiguration.
    pub spec: BootConfigurationSpec,
}

/// The maintenance's observed state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServerMaintenanceStatus {
    /// Pending, InMaintenance or Failed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub state: MaintenanceState,
    /// Ready tells whether the maintenance holds the Server, or what it is waiting for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conditions: Conditions,
}

open_enum!(MaintenanceState { Pending, InMaintenance, Failed });
