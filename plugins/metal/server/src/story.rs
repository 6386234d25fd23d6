//! The sentences that tell what happens to a machine. They become its Events, which `davit explain` shows.
//!
//! Each costs a write, so only what a person would ask about has one.

use davit_sdk::event;
use metal_api::{
    Power, PowerState, Server, ServerState,
    boot::{Attempt, Task},
    record::Record,
    tenancy::{self, Workload},
};
use metal_machine::PowerCommand;

use crate::{
    decide::{self, OperationAction, Requester},
    records::{PowerChange, ServerConditions},
};

#[derive(Debug, PartialEq)]
pub struct Sentence {
    is_warning: bool,
    reason: &'static str,
    text: String,
}

impl Sentence {
    fn note(reason: &'static str, text: impl Into<String>) -> Self {
        Self { is_warning: false, reason, text: text.into() }
    }

    fn warning(reason: &'static str, text: impl Into<String>) -> Self {
        Self { is_warning: true, ..Self::note(reason, text) }
    }
}

pub fn tell(server: &Server, sentence: impl Into<Option<Sentence>>) {
    match sentence.into() {
        Some(Sentence { is_warning: true, reason, text }) => event::warn(server, reason, &text),
        Some(Sentence { reason, text, .. }) => event::note(server, reason, &text),
        None => {}
    }
}

/// A change of power that goes against the spec. `server` still has the state before it.
pub fn found_power(server: &Server, found: &PowerState) -> Option<Sentence> {
    let (status, wanted) = (&server.status, &server.spec.power);
    let is_settled = matches!(status.state, ServerState::Available | ServerState::Reserved);
    match (&status.power_state, found) {
        _ if !is_settled || status.conditions.power_change().is_some() => None,
        (PowerState::On | PowerState::PoweringOff, PowerState::Off) if *wanted == Power::On => {
            Some(Sentence::warning("FoundOff", "found off, although it is meant to be on"))
        }
        (PowerState::Off | PowerState::PoweringOn, PowerState::On) if *wanted == Power::Off => {
            Some(Sentence::warning("FoundOn", "found on, although it is meant to be off"))
        }
        _ => None,
    }
}

/// A power command that has been sent. `server` has the record of the boot that it starts.
pub fn power_command(server: &Server, change: PowerChange) -> Sentence {
    let again = if change.is_repeat { " again, since the last command had no effect" } else { "" };
    match change.command {
        PowerCommand::On if change.is_repeat => Sentence::note("PoweredOn", format!("powered on{again}")),
        PowerCommand::On => Sentence::note("PoweredOn", format!("powered on{}", purpose_of_boot(server))),
        PowerCommand::Shutdown => Sentence::note("ShuttingDown", format!("told to shut down{again}")),
        PowerCommand::ForceOff => {
            Sentence::warning("PowerCut", "its power was cut, since it did not shut down in time")
        }
    }
}

fn purpose_of_boot(server: &Server) -> String {
    match (Attempt::of(server).map(|attempt| attempt.task), tenancy::workload(server)) {
        (Some(Task::Clean(_)), _) if server.status.state == ServerState::cleaning() => " to erase its disks".into(),
        (_, Workload::Discovery) => " with the discovery image".into(),
        (Some(Task::Install), Workload::Claim { image, .. }) => format!(" to install {image:?}"),
        (_, Workload::Claim { image, inherited: false, .. } | Workload::Maintenance { image }) => {
            format!(" to run {image:?}")
        }
        _ => String::new(),
    }
}

/// The Server's move from the state `former` to its present one. A move that another sentence implies has none.
pub fn state_change(server: &Server, former: &ServerState) -> Option<Sentence> {
    use ServerState::{Available, Discovery, Initial, Maintenance, Released, Unset};
    let state = &server.status.state;
    Some(match (former, state) {
        _ if former == state => return None,
        _ if *former == ServerState::parked() => {
            Sentence::note("Resumed", format!("the Server goes from Parked to {state}"))
        }
        (_, Maintenance) => {
            Sentence::note("MaintenanceStarted", format!("taken out of service by {}", decide::holder_name(server)))
        }
        (Maintenance, _) => Sentence::note("MaintenanceEnded", format!("back from maintenance, and now {state}")),
        (Unset, _) | (Discovery, Initial) => return None,
        (Discovery, Available) => Sentence::note("Discovered", "discovered, and now Available"),
        (_, Available) => Sentence::note("Available", "now Available again"),
        (_, Initial) => Sentence::note("DiscoveryDue", "to be discovered again"),
        (_, Released) => Sentence::note("Retained", "kept as Released, since its reclaimPolicy is Retain"),
        _ => return None,
    })
}

/// An operation that has been carried out, or has begun.
pub fn operation(requester: Requester, action: &OperationAction) -> Option<Sentence> {
    let what = match action {
        OperationAction::Reset { reset_type, .. } => &format!("reset with {reset_type}"),
        OperationAction::Restart => "to be restarted",
        OperationAction::Reimage => "to boot its image anew",
        OperationAction::Discover => "to be discovered",
        OperationAction::Clean(_) => "to be cleaned",
        OperationAction::Refill => "given a new power budget",
        OperationAction::SkipCleaning | OperationAction::Decline { .. } => return None,
    };
    let who = if requester == Requester::Tenant { "its tenant" } else { "an annotation" };
    Some(Sentence::note("Operation", format!("{what}, as {who} asked")))
}
