//! Each step's entry in `status.flowState`, with metal-operator's names for its conditions.

use davit_sdk::Conditions;
use metal_api::{BiosSettingsStatus, FlowState, FlowStep, FlowStepStatus};
use metal_firmware::journal::ConditionName;
pub use metal_firmware::journal::steps::{
    STEP_POWERED_ON as POWERED_ON, STEP_SKIPS_REBOOT as SKIP_REBOOT, STEP_STARTED as STARTED,
    STEP_TIMED_OUT as TIMED_OUT, STEP_WRITTEN as ISSUED, UNEXPECTED_PENDING,
};

pub const BMC_RESET: ConditionName = ConditionName("BMCReset", "ResetIssued");
pub const DO_NOT_SKIP_REBOOT: ConditionName = ConditionName(SKIP_REBOOT.0, "RebootPostSettingUpdate");
/// Set once the BMC has accepted the values. The condition's value is the BMC's job for them, if it named one.
pub const ACCEPTED: ConditionName = ConditionName("SettingsAccepted", "Accepted");
pub const REBOOT_OFF: ConditionName = ConditionName("RebootPowerOff", "PowerOffCompletedDuringReboot");
pub const REBOOT_ON: ConditionName = ConditionName("RebootPowerOn", "PowerOnCompletedDuringReboot");
pub const VERIFIED: ConditionName = ConditionName("VerifySettingsPostUpdate", "VerificationCompleted");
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
