//! Kinds that stamp out one settings or version object for each selected Server or BMC.

use davit_sdk::{Selector, is_default};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{BiosSettingsTemplate, BiosVersionTemplate, BmcVersionTemplate, kind};

kind!(BiosSettingsSet = "BIOSSettingsSet", BiosSettingsSetSpec, BiosSettingsSetStatus);
kind!(BiosVersionSet = "BIOSVersionSet", BiosVersionSetSpec, BiosVersionSetStatus);
kind!(BmcVersionSet = "BMCVersionSet", BmcVersionSetSpec, BmcVersionSetStatus);

/// Which Servers get which BIOSSettings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BiosSettingsSetSpec {
    /// Selects the Servers.
    pub server_selector: Selector,
    /// The spec of each BIOSSettings.
    pub bios_settings_template: Option<BiosSettingsTemplate>,
}

/// Which Servers get which BIOSVersion.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BiosVersionSetSpec {
    /// Selects the Servers.
    pub server_selector: Selector,
    /// The spec of each BIOSVersion.
    pub bios_version_template: Option<BiosVersionTemplate>,
}

/// Which BMCs get which BMCVersion.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BmcVersionSetSpec {
    /// Selects the BMCs.
    pub bmc_selector: Selector,
    /// The spec of each BMCVersion.
    pub bmc_version_template: Option<BmcVersionTemplate>,
}

/// Declares a Set's status. All count the same things, each under names of its own.
macro_rules! set_status {
    ($name:ident: $selected:literal, $available:literal, $pending:literal, $in_progress:literal, $completed:literal, $failed:literal) => {
        /// How far the Set has come.
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        pub struct $name {
            /// How many objects the selector matches.
            #[serde(rename = $selected, default, skip_serializing_if = "is_default")]
            pub selected: i32,
            /// How many children exist.
            #[serde(rename = $available, default, skip_serializing_if = "is_default")]
            pub available: i32,
            /// How many children have not started.
            #[serde(rename = $pending, default, skip_serializing_if = "is_default")]
            pub pending: i32,
            /// How many children are under way.
            #[serde(rename = $in_progress, default, skip_serializing_if = "is_default")]
            pub in_progress: i32,
            /// How many children are done.
            #[serde(rename = $completed, default, skip_serializing_if = "is_default")]
            pub completed: i32,
            /// How many children have failed.
            #[serde(rename = $failed, default, skip_serializing_if = "is_default")]
            pub failed: i32,
        }
    };
}

set_status!(BiosSettingsSetStatus: "fullyLabeledServers", "availableBIOSSettings", "pendingBIOSSettings",
    "inProgressBIOSSettings", "completedBIOSSettings", "failedBIOSSettings");
set_status!(BiosVersionSetStatus: "fullyLabeledServers", "availableBIOSVersion", "pendingBIOSVersion",
    "inProgressBIOSVersion", "completedBIOSVersion", "failedBIOSVersion");
set_status!(BmcVersionSetStatus: "fullyLabeledBMCs", "availableBMCVersion", "pendingBMCVersion",
    "inProgressBMCVersion", "completedBMCVersion", "failedBMCVersion");
