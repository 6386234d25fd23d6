//! Each step's entry in `status.flowState`, with metal-operator's names for its conditions.

use davit_sdk::Conditions;
use metal_api::{BiosSettingsStatus, FlowState, FlowStep, FlowStepStatus};
use metal_firmware::journal::ConditionName;

pub const STARTED: ConditionName = ConditionName("SettingUpdateStartTime", "SettingsUpdateStarted");
pub const POWERED_ON: ConditionName = ConditionName("TurnServerOnCondition", "ServerPoweredOn");
pub const BMC_RESET: ConditionName = ConditionName("BMCReset", "ResetIssued");
pub const SKIP_REBOOT: ConditionName =
    ConditionName("SkipServerRebootPostSettingUpdate", "SkipRebootPostSettingUpdate");
pub const DO_NOT_SKIP_REBOOT: ConditionName = ConditionName(SKIP_REBOOT.0, "RebootPostSettingUpdate");
/// Set once the BMC has accepted the values. The condition's value is the BMC's job for them, if it named one.
pub const ACCEPTED: ConditionName = ConditionName("SettingsAccepted", "Accepted");
/// Set once the values are seen to be pending or in force.
pub const ISSUED: ConditionName = ConditionName("IssueSettingsUpdate", "IssuedBIOSSettingUpdate");
pub const UNEXPECTED_PENDING: ConditionName =
    ConditionName("UnknownPendingSettingStateCheck", "UnexpectedPendingSettingsPostSettingUpdate");
pub const REBOOT_OFF: ConditionName = ConditionName("RebootPowerOff", "RebootPowerOffCompleted");
pub const REBOOT_ON: ConditionName = ConditionName("RebootPowerOn", "RebootPowerOnCompleted");
pub const VERIFIED: ConditionName = ConditionName("VerifySettingsPostUpdate", "VerificationComplete");
pub const TIMED_OUT: ConditionName = ConditionName("TimedOutDuringSettingUpdate", "TimeoutOutDuringUpdate");
/// Set on the flow, not on a step, when a step that had been applied is needed again.
pub const REPEATED: ConditionName = ConditionName("StepRepeated", "SettingsDidNotLast");

pub fn is_for(entry: &FlowStepStatus, step: &FlowStep) -> bool {
    entry.name.as_ref() == Some(&step.name) && entry.priority == Some(step.priority)
}

pub fn current(status: &BiosSettingsStatus) -> Option<&FlowStepStatus> {
    status.flow_state.iter().find(|entry| entry.flow_state == FlowState::InProgress)
}

pub fn current_mut(status: &mut BiosSettingsStatus) -> &mut FlowStepStatus {
    let mut entries = status.flow_state.iter_mut();
    entries.find(|entry| entry.flow_state == FlowState::InProgress).expect("a step is in progress")
}

/// Returns the conditions of the step in progress.
pub fn journal(status: &mut BiosSettingsStatus) -> &mut Conditions {
    &mut current_mut(status).conditions
}

/// Makes `step` the step in progress, and clears its conditions.
pub fn begin(status: &mut BiosSettingsStatus, step: &FlowStep) {
    let (name, priority) = (Some(step.name.clone()), Some(step.priority));
    let fresh = FlowStepStatus { name, priority, flow_state: FlowState::InProgress, ..FlowStepStatus::default() };
    match status.flow_state.iter_mut().find(|entry| is_for(entry, step)) {
        Some(entry) => *entry = fresh,
        None => status.flow_state.push(fresh),
    }
}
