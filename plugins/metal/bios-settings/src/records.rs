//! Each step's entry in `status.flowState`, with metal-operator's names for its conditions.

use davit_sdk::Conditions;
use metal_api::{BiosSettingsStatus, FlowState, FlowStep, FlowStepStatus};
use metal_firmware::journal::Mark;

pub const STARTED: Mark = Mark("SettingUpdateStartTime", "SettingsUpdateStarted");
pub const POWERED_ON: Mark = Mark("TurnServerOnCondition", "ServerPoweredOn");
pub const BMC_RESET: Mark = Mark("BMCReset", "ResetIssued");
pub const SKIP_REBOOT: Mark = Mark("SkipServerRebootPostSettingUpdate", "SkipRebootPostSettingUpdate");
pub const DO_NOT_SKIP_REBOOT: Mark = Mark(SKIP_REBOOT.0, "RebootPostSettingUpdate");
/// The BMC has taken the values. Its value is the BMC's job for them, if it named one.
pub const ACCEPTED: Mark = Mark("SettingsAccepted", "Accepted");
/// The values are seen to be pending or in force.
pub const ISSUED: Mark = Mark("IssueSettingsUpdate", "IssuedBIOSSettingUpdate");
pub const UNEXPECTED_PENDING: Mark =
    Mark("UnknownPendingSettingStateCheck", "UnexpectedPendingSettingsPostSettingUpdate");
pub const REBOOT_OFF: Mark = Mark("RebootPowerOff", "RebootPowerOffCompleted");
pub const REBOOT_ON: Mark = Mark("RebootPowerOn", "RebootPowerOnCompleted");
pub const VERIFIED: Mark = Mark("VerifySettingsPostUpdate", "VerificationComplete");
pub const TIMED_OUT: Mark = Mark("TimedOutDuringSettingUpdate", "TimeoutOutDuringUpdate");
/// On the object: a step that had been applied was needed again.
pub const REPEATED: Mark = Mark("StepRepeated", "SettingsDidNotLast");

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

/// The conditions of the step in progress.
pub fn journal(status: &mut BiosSettingsStatus) -> &mut Conditions {
    &mut current_mut(status).conditions
}

/// Makes this the step in progress, with no records.
pub fn begin(status: &mut BiosSettingsStatus, step: &FlowStep) {
    let (name, priority) = (Some(step.name.clone()), Some(step.priority));
    let fresh = FlowStepStatus { name, priority, flow_state: FlowState::InProgress, ..FlowStepStatus::default() };
    match status.flow_state.iter_mut().find(|entry| is_for(entry, step)) {
        Some(entry) => *entry = fresh,
        None => status.flow_state.push(fresh),
    }
}
