//! Decides which step of the settings flow is next, and which phase a step is in. No I/O.

use davit_sdk::{Conditions, Truth};
use metal_api::{BiosSettingsStatus, FlowState, FlowStep};
use metal_firmware::{
    hardware::Comparison,
    journal::{BMC_RETURNED, Journal},
};

use crate::step_status::{self, ACCEPTED, ISSUED, POWERED_ON, REBOOT_OFF, REBOOT_ON, REPEATED, SKIP_REBOOT};

#[derive(Debug, PartialEq, Eq)]
pub enum NextStep<'a> {
    Begin(&'a FlowStep),
    /// The BIOS already has the step's values.
    Skip(&'a FlowStep),
    /// The step was applied, but its values have changed back.
    Repeat(&'a FlowStep),
    /// Values have changed back a second time. Two steps that undo each other would reboot the machine for ever.
    GiveUp(&'a FlowStep),
    AllApplied,
}

/// Chooses the next step. Call this only when no step is in progress.
pub fn choose<'a>(steps: &[&'a FlowStep], status: &BiosSettingsStatus, comparison: &Comparison) -> NextStep<'a> {
    let next = |step: &&'a FlowStep| {
        let mut entries = status.flow_state.iter();
        let was_applied =
            entries.any(|entry| step_status::is_for(entry, step) && entry.flow_state == FlowState::Applied);
        match (was_applied, step.settings.keys().any(|name| comparison.changes.contains_key(name))) {
            (true, false) => None,
            (true, true) if status.flow.conditions.is_true(REPEATED) => Some(NextStep::GiveUp(step)),
            (true, true) => Some(NextStep::Repeat(step)),
            (false, true) => Some(NextStep::Begin(step)),
            (false, false) => Some(NextStep::Skip(step)),
        }
    };
    steps.iter().find_map(next).unwrap_or(NextStep::AllApplied)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    PowerOn,
    ResetBmc,
    Write,
    PowerOff,
    PowerOnAgain,
    Verify,
}

impl Phase {
    pub fn of(step: &Conditions, resets_bmc: bool) -> Self {
        match () {
            _ if !step.is_true(POWERED_ON) => Self::PowerOn,
            _ if resets_bmc && !step.is_true(BMC_RETURNED) && step.truth(SKIP_REBOOT).is_none() => Self::ResetBmc,
            _ if !step.is_true(ISSUED) => Self::Write,
            _ if step.is_true(SKIP_REBOOT) || step.is_true(REBOOT_ON) => Self::Verify,
            _ if step.is_true(REBOOT_OFF) => Self::PowerOnAgain,
            _ => Self::PowerOff,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum WriteAction {
    RefuseForeign,
    RefuseInvalid(String),
    Send,
    /// The BMC has accepted the values, but does not show them as pending yet.
    AwaitStaging,
    Issued,
}

/// Decides what the write phase does, given the `comparison` for one step. Sending is safe to repeat, because values
/// that have arrived are left out.
pub fn write_action(step: &Conditions, comparison: &Comparison, shows_pending: bool) -> WriteAction {
    match comparison.validation_error() {
        _ if !comparison.foreign.is_empty() => WriteAction::RefuseForeign,
        Some(objection) => WriteAction::RefuseInvalid(objection),
        None if comparison.writes().is_empty() => WriteAction::Issued,
        None if step.truth(ACCEPTED) != Some(Truth::True) => WriteAction::Send,
        None if shows_pending => WriteAction::AwaitStaging,
        None => WriteAction::Issued,
    }
}
