//! Which step is next, and how far it has come. Pure.

use davit_sdk::{Conditions, Truth};
use metal_api::{BiosSettingsStatus, FlowState, FlowStep};
use metal_firmware::{
    hardware::Comparison,
    journal::{BMC_RETURNED, Journal},
};

use crate::records::{self, ACCEPTED, ISSUED, POWERED_ON, REBOOT_OFF, REBOOT_ON, REPEATED, SKIP_REBOOT};

#[derive(Debug, PartialEq, Eq)]
pub enum Choice<'a> {
    Begin(&'a FlowStep),
    /// It needs no change.
    Skip(&'a FlowStep),
    /// It was applied, and something has undone it.
    Repeat(&'a FlowStep),
    /// Two steps that undo each other would reboot the machine for ever.
    GiveUp(&'a FlowStep),
    AllApplied,
}

/// For when no step is in progress.
pub fn choose<'a>(steps: &[&'a FlowStep], status: &BiosSettingsStatus, comparison: &Comparison) -> Choice<'a> {
    let choice = |step: &&'a FlowStep| {
        let mut entries = status.flow_state.iter();
        let was_applied = entries.any(|entry| records::is_for(entry, step) && entry.flow_state == FlowState::Applied);
        match (was_applied, step.settings.keys().any(|name| comparison.changes.contains_key(name))) {
            (true, false) => None,
            (true, true) if status.flow.conditions.has(REPEATED) => Some(Choice::GiveUp(step)),
            (true, true) => Some(Choice::Repeat(step)),
            (false, true) => Some(Choice::Begin(step)),
            (false, false) => Some(Choice::Skip(step)),
        }
    };
    steps.iter().find_map(choice).unwrap_or(Choice::AllApplied)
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
            _ if !step.has(POWERED_ON) => Self::PowerOn,
            _ if resets_bmc && !step.has(BMC_RETURNED) && step.truth(SKIP_REBOOT).is_none() => Self::ResetBmc,
            _ if !step.has(ISSUED) => Self::Write,
            _ if step.has(SKIP_REBOOT) || step.has(REBOOT_ON) => Self::Verify,
            _ if step.has(REBOOT_OFF) => Self::PowerOnAgain,
            _ => Self::PowerOff,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Writing {
    RefuseForeign,
    RefuseInvalid(String),
    Send,
    /// The BMC has accepted values that it does not show.
    AwaitStaging,
    Issued,
}

/// `comparison` covers one step. Sending is safe to repeat, since what has arrived is left out.
pub fn writing(step: &Conditions, comparison: &Comparison, shows_pending: bool) -> Writing {
    match comparison.objection() {
        _ if !comparison.foreign.is_empty() => Writing::RefuseForeign,
        Some(objection) => Writing::RefuseInvalid(objection),
        None if comparison.writes().is_empty() => Writing::Issued,
        None if step.truth(ACCEPTED) != Some(Truth::True) => Writing::Send,
        None if shows_pending => Writing::AwaitStaging,
        None => Writing::Issued,
    }
}
