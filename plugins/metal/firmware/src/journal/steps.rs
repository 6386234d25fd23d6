//! metal-operator's conditions for the steps of a flow, so that either operator can resume the other's work.

use super::ConditionName;

/// metal-operator resets the BMC before any work, unless this is True.
pub const RESET_BEFORE_WORK: ConditionName = ConditionName("ResetIssued", "ResetIssued");
/// metal-operator sets this, True or False, once it has asked for its maintenances.
pub const MAINTENANCE_WAITING: &str = "ServerMaintenanceWaiting";

// The steps of a BIOSVersion and a BMCVersion.
pub const IMAGE_SENT: ConditionName = ConditionName("VersionUpgradeIssued", "UpgradeIssued");
/// The reason of [`IMAGE_SENT`] after a refusal, or if the outcome stayed unknown.
pub const NOT_SENT: &str = "UpgradeIssueFailed";
pub const TASK_ENDED: ConditionName = ConditionName("VersionUpgradeCompleted", "UpgradeTaskCompleted");
/// The reason of [`TASK_ENDED`] for a task that has failed. The condition is True all the same.
pub const TASK_FAILED: &str = "UpgradeTaskFailed";
pub const SEEN_OFF: ConditionName = ConditionName("VersionUpgradePowerOff", "RebootPowerOff");
pub const SEEN_ON: ConditionName = ConditionName("VersionUpgradePowerOn", "RebootPowerOn");
pub const RESET_AFTER_UPDATE: ConditionName = ConditionName("VersionUpgradeReboot", "ResetIssued");
pub const VERSION_VERIFIED: ConditionName = ConditionName("VersionUpgradeVerification", "VersionUpdateVerified");

// A BIOSSettings, and each entry of its `flowState`.
pub const DUPLICATE_KEYS: ConditionName = ConditionName("SettingsDuplicateKeys", "SettingsDuplicateKeysFound");
pub const FOUND_PENDING: ConditionName = ConditionName("PendingSettingsCheck", "PendingSettingsFound");
pub const AWAITED_VERSION: ConditionName = ConditionName("VersionUpdatePending", "VersionUpgradePending");
pub const STEP_STARTED: ConditionName = ConditionName("SettingsUpdateStartTime", "SettingsUpdateStarted");
pub const STEP_POWERED_ON: ConditionName = ConditionName("ServerPowerOn", "ServerPoweredOn");
/// True means that the step needs no reboot.
pub const STEP_SKIPS_REBOOT: ConditionName = ConditionName("RebootPostUpdate", "SkipServerReboot");
/// Set once the values are seen to be pending or in force.
pub const STEP_WRITTEN: ConditionName = ConditionName("SettingsUpdateIssued", "SettingsUpdateIssued");
pub const UNEXPECTED_PENDING: ConditionName = ConditionName("UnknownPendingSettingState", "UnexpectedPendingSettings");
pub const STEP_TIMED_OUT: ConditionName = ConditionName("SettingsTimedOut", "SettingsTimedOutDuringUpdate");

// The steps of a BMCSettings.
pub const CHANGES_ISSUED: ConditionName = ConditionName("ChangesIssued", "ChangesIssued");
/// This condition is False while a reset is needed and has not been sent.
pub const RESET_AFTER_SETTINGS: ConditionName = ConditionName("ResetPostSettingApply", "ResetIssued");
/// The reason of a True [`RESET_AFTER_SETTINGS`] for values that take effect at once.
pub const NO_RESET_REQUIRED: &str = "NoResetRequired";
pub const CHANGES_VERIFIED: ConditionName = ConditionName("ChangesVerified", "ChangesVerified");
