//! Decides a Server's next step, as a pure function of the observed facts.
//!
//! [`next_step`] runs its checks in order, and the first that calls for a step wins. So nothing is sent to a machine
//! before its owner is known.

mod booting;
mod cleaning;
mod holders;
mod operations;
mod ownership;
mod parking;
mod power;
mod states;
#[cfg(test)]
mod tests;

use std::time::Duration;

use davit_sdk::{Error, FullRef, Timestamp};
use metal_api::{
    BootState, Power, PowerState, Readiness, Server, ServerClaim, ServerMaintenance, ServerState,
    agent::DiskReport,
    cleaning::{Cleaning, Mode},
    names, operation,
    tenancy::{self, BootRecord, Workload},
};
use metal_machine::{System, identity::Identity};

pub use self::{
    booting::{BootFacts, NextBoot},
    holders::holder_name,
    operations::{OperationAction, Requester},
    ownership::outranks,
};
use crate::{
    records::{Adjustment, PowerChange},
    settings::Settings,
};

/// The error reason that the host gives for credentials that do not exist.
const SECRET_NOT_FOUND: &str = "SecretNotFound";
/// How often a deleted Server checks whether its BMC object still lists the machine as in use. No trigger watches that
/// list, because every claim would then wake all of the BMC's Servers.
const IN_USE_REQUEUE: Duration = Duration::from_secs(2);

/// Everything that [`next_step`] knows about a Server.
pub struct Facts<'a> {
    pub server: &'a Server,
    /// The claim that `spec.serverClaimRef` names, whether or not it holds the Server.
    pub claim: Option<ServerClaim>,
    /// The maintenance that `spec.serverMaintenanceRef` identifies.
    pub maintenance: Option<ServerMaintenance>,
    /// Whether that reference names a maintenance of metal-maintenance-operator, which drives the machine itself.
    pub is_held_elsewhere: bool,
    /// For how much longer the BMC is left alone after a reset.
    pub bmc_reset_wait: Option<Duration>,
    /// Claims that name the Server or its machine, and do not hold it.
    pub claimants: Vec<Claimant>,
    /// The Server's twins: other Server objects for the same physical machine.
    pub twins: Vec<Server>,
    /// How many other Servers have lost their holder, or were released for that within the hour.
    pub unasked_releases: u32,
    /// Whether `spec.bmcRef` names a BMC that is gone. Set only for a Server that is being deleted.
    pub has_lost_bmc: bool,
    /// Whether the BMC lists the machine as in use. Set only for a Server that is being deleted.
    pub is_listed_in_use: bool,
    pub read_result: ReadResult<'a>,
    /// The boot configuration that `spec.bootConfigurationRef` names.
    pub boot: BootConfig,
    pub maintenance_boot: BootConfig,
    pub booting: BootFacts,
    /// How many other Servers are in the state Cleaning. Set only for a Server in that state.
    pub others_cleaning: u32,
    /// Whether the discovery boot configuration exists, even if the Server does not refer to it.
    pub has_discovery_objects: bool,
    pub agent: AgentState,
    pub settings: &'a Settings,
    pub now: Timestamp,
}

pub struct Claimant {
    pub claim: ServerClaim,
    /// Whether the claim has a boot configuration for this Server.
    pub has_boot_configuration: bool,
}

/// The result of reading the machine from its BMC in this reconcile.
pub enum ReadResult<'a> {
    NotRead,
    Failed(&'a Error),
    Read(&'a System, &'a Identity),
}

/// The target of one of a Server's boot configuration references.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BootConfig {
    NoReference,
    /// The boot configuration does not exist, is being deleted, or is for another Server.
    Missing,
    Discovery(BootState),
    /// A claim's or maintenance's boot configuration, with its image.
    Image(BootState, String),
}

/// The state of the Server's discovery agent.
#[derive(Clone, Debug, Default)]
pub struct AgentState {
    pub is_registered: bool,
    /// Whether the machine must be discovered in turn with others of the same UUID, because its BMC shows no MAC
    /// addresses by which to tell their registrations apart.
    pub takes_turns: bool,
    /// The other Server whose turn comes first, if there is one.
    pub waits_for: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// End the reconcile without a write.
    Skip,
    Fail(Error),
    Wait(Wait),
    Finalize,
    ReadMachine,
    /// Add the finalizer and start the boot record.
    Adopt {
        record: BootRecord,
        may_be_owned: bool,
        /// Whether to drop the pending operation: one that metal-operator may have ignored for a long time, or one about
        /// cleaning that has come with a backup or a manifest.
        drops_operation: bool,
    },
    /// Write the marker, and mark the operation done.
    Park,
    /// Remove the marker, and mark the operation done.
    Unpark,
    /// Clear the boot override if metal-operator's maintenance has left it on the network, and forget that maintenance.
    EndInheritedMaintenance,
    Enter(ServerState),
    /// Set an annotation on the Server, or remove it.
    Annotate(&'static str, Option<String>),
    /// Clear the reference to a claim or maintenance that no longer holds the Server.
    DropHolder(ReleaseCause),
    RecordIdentity(Identity),
    /// Write the same board's new UUID into the spec and the identity record.
    FollowUuid(Identity),
    /// Record a replaced machine, and have it discovered again.
    AcceptReplacement(Identity),
    /// Remove the `duplicate-of` annotation, since no twin outranks this Server any more.
    ClearDuplicateMark,
    /// Set `spec.serverClaimRef` to the claim that the machine belongs to.
    ReturnToClaim(FullRef),
    RecordBoot(Workload),
    RunOperation(Requester, OperationAction),
    SetSpecPower(Power),
    /// Send a power command. With `boot_into`, that boot is armed and recorded first.
    SendPower {
        change: PowerChange,
        boot_into: Option<NextBoot>,
    },
    /// Record that this image is on the disk, which ends the installer's boot.
    FinishInstall(String),
    EjectMedium,
    RecordCleaning(Cleaning),
    /// Provide the agent's boot configuration, and record the cleaning as started.
    BeginCleaning(Mode),
    /// Remove the record of the cleaning, and keep the agent's list of disks.
    FinishCleaning(Mode, Vec<DiskReport>),
    /// Write the boot order or the LED to the BMC.
    Adjust(Adjustment),
    /// Create the discovery objects, arm the network boot and enter Discovery.
    BeginDiscovery,
    /// Create the discovery objects, for a maintenance that has nothing else to boot.
    ProvideDiscoveryImage,
    StartAttempt {
        takes_turns: bool,
    },
    FinishDiscovery,
    AbandonAttempt {
        power_off: bool,
    },
    RemoveDiscoveryObjects,
    ClearBootReference,
    DropRegistration,
}

impl Step {
    /// Whether the step only changes the Server's annotations or spec, so that several in a row can share a write.
    pub fn is_note(&self) -> bool {
        matches!(self, Self::Annotate(..) | Self::RecordIdentity(_) | Self::RecordBoot(_) | Self::SetSpecPower(_))
    }
}

/// Why a missing holder is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReleaseCause {
    /// A person has requested the operation `release`.
    Asked,
    /// The claim has bound another Server, and this reference is a write that landed late.
    Stray,
    /// `--holder-grace-period` has passed.
    AfterGrace,
    /// metal-operator saw the claim's deletion, and had begun to release the Server.
    Inherited,
}

/// Report `readiness`, and do nothing until something changes or `timeout` has passed.
#[derive(Debug, PartialEq)]
pub struct Wait {
    pub readiness: Readiness,
    pub timeout: Option<Duration>,
    pub awaited: Awaited,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    Power,
    /// A holder that has been missing since this time.
    Holder(Timestamp),
    Other,
}

fn wait(readiness: Readiness, timeout: Option<Duration>) -> Step {
    Step::Wait(Wait { readiness, timeout, awaited: Awaited::Other })
}

fn stuck(reason: &str, message: impl Into<String>) -> Step {
    wait(Readiness::stuck(reason, message), None)
}

pub fn next_step(facts: &Facts) -> Step {
    let server = facts.server;
    let step = if names::is_ignored(server) { Step::Skip } else { step_ignoring_deletion(facts) };
    if !server.metadata.is_deleting() {
        return step;
    }
    // A missing inline BMCSecret counts as a lost BMC. Only the host's error reveals that the secret is gone.
    let has_lost_login = matches!(facts.read_result, ReadResult::Failed(error)
        if server.spec.bmc_ref.is_none() && error.reason == SECRET_NOT_FOUND);
    match (deletion_blocker(server, facts.has_lost_bmc || has_lost_login), step) {
        (Some(deletion_blocker), Step::Wait(Wait { readiness, timeout, awaited })) if readiness.is_ready() => {
            Step::Wait(Wait { readiness: Readiness::ready(DELETION_WAITS, deletion_blocker), timeout, awaited })
        }
        (Some(_), step) => step,
        (None, step) if is_stopping_former_tenant(server, &step) => step,
        // Wait until the BMC unlists the machine, or its next Server would wait for a claim that has ended.
        (None, _) if facts.is_listed_in_use && !tenancy::is_in_use(server) && !is_forced(server) => {
            wait(Readiness::waiting_for("BMC", "the BMC still lists the machine as in use"), Some(IN_USE_REQUEUE))
        }
        (None, _) => Step::Finalize,
    }
}

/// The Server's next step, whether or not it is being deleted.
fn step_ignoring_deletion(facts: &Facts) -> Step {
    let without_bmc = facts.adopt().or_else(|| facts.follow_parking_marker());
    if let Some(step) = without_bmc
        .or_else(|| facts.sync_state_with_holder())
        .or_else(|| facts.refill_budget())
        .or_else(|| facts.note_tenant_data())
        .or_else(|| facts.finish_install())
    {
        return step;
    }
    if let Some(left) = facts.bmc_reset_wait {
        return wait(Readiness::waiting_for("BMC", "the BMC is restarting"), Some(left));
    }
    let (system, seen) = match facts.read_result {
        ReadResult::NotRead => return Step::ReadMachine,
        ReadResult::Failed(error) => return facts.park_unreachable().unwrap_or_else(|| Step::Fail(error.clone())),
        ReadResult::Read(system, seen) => (system, seen),
    };
    if let Some(step) = facts.stay_parked() {
        return step;
    }
    let owned =
        facts.check_identity(system, seen).or_else(|| facts.return_to_claim()).or_else(|| facts.check_duplicate());
    if let Some(step) = owned.or_else(|| facts.server_operation()) {
        return step;
    }
    let Some(power) = &system.power else {
        return stuck("PowerStateUnknown", "the BMC does not say whether the machine is on, so nothing is sent to it");
    };
    let machine = VerifiedMachine { facts, system, power };
    let first = machine.determine_workload().or_else(|| machine.park()).or_else(|| machine.end_inherited_maintenance());
    first.or_else(|| machine.adjust()).unwrap_or_else(|| machine.step_for_state())
}

/// The facts about a Server whose machine is confirmed to be its own, and whose power state is known.
struct VerifiedMachine<'a> {
    facts: &'a Facts<'a>,
    system: &'a System,
    power: &'a PowerState,
}

pub const DELETION_WAITS: &str = "DeletionWaits";

/// Why the Server cannot be deleted now, if it cannot.
pub fn deletion_blocker(server: &Server, has_lost_bmc: bool) -> Option<String> {
    let (annotation, value) = (names::FORCE_UPDATE, names::FORCE_UPDATE_OR_DELETE);
    // Without a BMC no maintenance can go on, but a machine that is on may be flashing.
    let is_off_without_bmc = has_lost_bmc && server.status.power_state == PowerState::Off;
    // The state Maintenance alone makes the webhook refuse a deletion, but does not delay one that has begun, since an
    // ignored Server never leaves that state.
    let is_in_maintenance = server.spec.server_maintenance_ref.is_some()
        || (server.status.state == ServerState::Maintenance && !server.metadata.is_deleting());
    let obstacle = match tenancy::tenant(server) {
        _ if is_forced(server) => return None,
        Some(claim) => format!("is claimed by {}; delete that claim", tenancy::qualified_name(claim)),
        None if is_in_maintenance && !is_off_without_bmc => "is in maintenance; end that maintenance".into(),
        // A Server that is made again would not know of the data.
        None if metal_api::cleaning::is_pending(server) => "has a tenant's data on its disks; let it be cleaned".into(),
        None => return None,
    };
    Some(format!("Server {} {obstacle}, or annotate the Server with {annotation}={value}", server.metadata.name))
}

/// Whether `step` is part of shutting down a released machine. Deletion waits for that, unless the shutdown fails.
fn is_stopping_former_tenant(server: &Server, step: &Step) -> bool {
    let is_released = matches!(server.status.state, ServerState::Reserved | ServerState::Released);
    let is_on_the_way = match step {
        Step::Wait(wait) => wait.awaited == Awaited::Power && wait.readiness.blocker().is_none(),
        Step::SendPower { change, .. } => !change.is_repeat,
        Step::Skip | Step::Fail(_) | Step::Enter(ServerState::Available | ServerState::Initial) => false,
        _ => true,
    };
    is_released && is_on_the_way && !is_forced(server)
}

fn is_forced(server: &Server) -> bool {
    operation::forces_deletion(&server.metadata)
}

impl Facts<'_> {
    fn annotation(&self, name: &str) -> Option<&str> {
        self.server.metadata.annotation(name)
    }

    fn workload(&self) -> Workload {
        tenancy::workload(self.server)
    }

    /// The claim that holds the Server.
    fn tenant(&self) -> Option<&ServerClaim> {
        self.claim.as_ref().filter(|claim| tenancy::holds(claim, self.server))
    }

    /// The step that sets or removes an annotation. `None` if the annotation is already as wanted.
    fn ensure_annotation(&self, name: &'static str, value: Option<&str>) -> Option<Step> {
        (self.annotation(name) != value).then(|| Step::Annotate(name, value.map(str::to_owned)))
    }
}
