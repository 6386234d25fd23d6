//! The kinds that hand out a machine and boot it: ServerClaim and ServerBootConfiguration.

use davit_sdk::{Conditions, LocalRef, Selector, is_default, open_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Power, TaintEffect, hardware::Minimums, kind, names};

kind!(ServerClaim = "ServerClaim", ServerClaimSpec, ServerClaimStatus);
kind!(BootConfiguration = "ServerBootConfiguration", BootConfigurationSpec, BootConfigurationStatus);

/// Which Server is wanted, and what it should run. With neither serverRef nor serverSelector, any will do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "!has(oldSelf.serverRef) || has(self.serverRef)", "message": "serverRef cannot be removed"},
    {"rule": "!has(oldSelf.serverSelector) || has(self.serverSelector)", "message": "serverSelector cannot be removed"},
]))]
pub struct ServerClaimSpec {
    /// The desired power state: On or Off.
    #[schemars(extend("enum" = ["On", "Off", ""]))]
    pub power: Power,
    /// The image to boot.
    pub image: String,
    /// The Secret that holds the machine's ignition.
    pub ignition_secret_ref: Option<LocalRef>,
    /// The Server to bind. If left out, the operator fills it in on binding.
    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "serverRef cannot be changed"}]))]
    pub server_ref: Option<LocalRef>,
    /// The labels that the Server must have when it is bound.
    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "serverSelector cannot be changed"}]))]
    pub server_selector: Option<Selector>,
    /// The least hardware that the Server must have when it is bound.
    pub minimums: Option<Minimums>,
    /// The taints that the Server may have.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tolerations: Vec<Toleration>,
    /// The Secret of type metal.ironcore.dev/user-data that the metadata service gives to the machine.
    pub user_data_ref: Option<LocalRef>,
}

impl ServerClaimSpec {
    pub fn server_name(&self) -> Option<&str> {
        self.server_ref.as_ref().map(|server| server.name.as_str())
    }
}

/// Lets the claim bind a Server that has a matching taint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Toleration {
    /// The taint's key. With the operator Exists, leave it out to accept every taint.
    pub key: Option<String>,
    /// Equal, the default, also compares the value. Exists does not.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("enum" = ["Equal", "Exists"]))]
    pub operator: TolerationOperator,
    /// The taint's value.
    pub value: Option<String>,
    /// The taint's effect. Leave it out to accept any.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("enum" = ["NoBind", "Evict"]))]
    pub effect: TaintEffect,
}

open_enum!(TolerationOperator { Equal, Exists });

/// The claim's observed state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServerClaimStatus {
    /// Unbound or Bound. Bound never reverts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub phase: ClaimPhase,
    /// The generation of the spec that this status describes.
    pub observed_generation: Option<i64>,
    /// Ready tells whether the machine is as the claim asks, or what is missing. Booted tells how far its boot has come.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conditions: Conditions,
}

open_enum!(ClaimPhase { Unbound, Bound });

/// What to boot on which Server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BootConfigurationSpec {
    /// The Server that boots this configuration.
    pub server_ref: LocalRef,
    /// The image to boot.
    pub image: Option<String>,
    /// The Secret that holds the ignition.
    pub ignition_secret_ref: Option<LocalRef>,
}

/// The state that the boot controller reports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BootConfigurationStatus {
    /// Pending until the plugin boot, or another boot controller, writes Ready or Error.
    #[serde(default, skip_serializing_if = "is_default")]
    pub state: BootState,
    /// Ready tells why the image cannot be booted. The others tell what the machine has fetched or reported.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conditions: Conditions,
}

open_enum!(BootState { Pending, Ready, Error });

/// Whether discovery made this boot configuration.
pub fn is_for_discovery(boot: &BootConfiguration) -> bool {
    boot.metadata.annotation(names::BOOT_CONFIGURATION_TYPE) == Some("Internal")
}
