//! A Server's life, as one pure function from what is known to the next step.
//!
//! [`next_step`] asks its questions in order, and the first that calls for a step wins. So nothing is
//! sent to a machine before it is known whose it is.

mod holders;
mod operations;
mod ownership;
mod states;
mod switching;
#[cfg(test)]
mod tests;

use std::time::Duration;

use davit_sdk::{Error, FullRef, Timestamp};
use metal_api::{
    BootState, Power, PowerState, Readiness, Server, ServerClaim, ServerMaintenance, ServerState, names,
    tenancy::{self, BootRecord, Runs},
};
use metal_machine::{System, identity::Identity};

pub use self::{
    holders::holder_name,
    operations::{Order, Requester},
    ownership::outranks,
};
use crate::{
    records::{Adjustment, PowerChange},
    settings::Settings,
};

/// The host's reason for credentials that do not exist.
const SECRET_NOT_FOUND: &str = "SecretNotFound";
/// A change of a BMC's list of systems wakes no Server, since it comes with every claim.
const ASK_BMC_AGAIN: Duration = Duration::from_secs(2);

pub struct Facts<'a> {
    pub server: &'a Server,
    /// The claim of the name in `spec.serverClaimRef`, whether or not it holds the Server.
    pub claim: Option<ServerClaim>,
    /// The maintenance that `spec.serverMaintenanceRef` identifies.
    pub maintenance: Option<ServerMaintenance>,
    /// Claims that name the Server or its machine, and do not hold it.
    pub claimants: Vec<Claimant>,
    /// Other Servers for the same machine.
    pub twins: Vec<Server>,
    /// How many other Servers have lost their holder, or were released for that within the hour.
    pub unasked_releases: u32,
    pub has_lost_bmc: bool,
    /// The BMC lists the machine among those in use. Known only for a Server that is being deleted.
    pub is_listed_in_use: bool,
    pub sight: Sight<'a>,
    /// What `spec.bootConfigurationRef` leads to.
    pub boot: Boot,
    pub maintenance_boot: Boot,
    /// Discovery's boot configuration exists, whether or not the Server refers to it.
    pub has_discovery_objects: bool,
    pub agent: Agent,
    pub settings: &'a Settings,
    pub now: Timestamp,
}

pub struct Claimant {
    pub claim: ServerClaim,
    /// The claim has a boot configuration for this Server.
    pub has_boot_configuration: bool,
}

/// What the pass has seen of the machine.
pub enum Sight<'a> {
    NotYet,
    Failed(&'a Error),
    Seen(&'a System, &'a Identity),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Boot {
    NoReference,
    /// The reference leads to nothing, or to something that is meant for another Server.
    Missing,
    Discovery(BootState),
    Image(BootState, String),
}

/// What is known of the discovery agent.
#[derive(Clone, Debug, Default)]
pub struct Agent {
    pub is_registered: bool,
    /// Other machines have the same UUID, and only the timing tells whose a registration is.
    pub takes_turns: bool,
    /// The Server whose turn it is, if that is another.
    pub behind: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// End the pass without a write.
    Leave,
    Fail(Error),
    Wait(Wait),
    Finalize,
    ReadMachine,
    /// Add the finalizer and start the boot record.
    Adopt {
        record: BootRecord,
        may_be_owned: bool,
    },
    Enter(ServerState),
    Annotate(&'static str, Option<String>),
    /// Clear the reference to a claim or maintenance that no longer holds the Server.
    DropHolder(Release),
    RecordIdentity(Identity),
    FollowUuid(Identity),
    AcceptReplacement(Identity),
    /// Stop being a duplicate.
    Promote,
    ReturnTo(FullRef),
    RecordBoot(Runs),
    Obey(Requester, Order),
    WantPower(Power),
    /// With `boots`, the machine is armed for a network boot first.
    Send {
        change: PowerChange,
        boots: Option<Runs>,
    },
    Adjust(Adjustment),
    /// Create the discovery objects, arm the network boot and enter Discovery.
    BeginDiscovery,
    /// Create the discovery objects, for a maintenance that has nothing else to boot.
    LendDiscoveryImage,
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

/// On what grounds a holder is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// A person has asked for it.
    Asked,
    /// The claim has bound another Server, and this reference is a write that landed late.
    Stray,
    AfterGrace,
}

/// Nothing to do before a change, or before `timeout` has passed.
#[derive(Debug, PartialEq)]
pub struct Wait {
    pub readiness: Readiness,
    pub timeout: Option<Duration>,
    pub awaited: Awaited,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    Power,
    /// A holder that has been missing since then.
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
    let step = if names::is_ignored(server) { Step::Leave } else { serve(facts) };
    if !server.metadata.is_deleting() {
        return step;
    }
    // An inline login that is gone is as good as a BMC that is, and only the host can tell.
    let has_lost_login = matches!(facts.sight, Sight::Failed(error) if server.spec.bmc_ref.is_none() && error.reason == SECRET_NOT_FOUND);
    match (keeper(server, facts.has_lost_bmc || has_lost_login), step) {
        (Some(keeper), Step::Wait(Wait { readiness, timeout, awaited })) if readiness.is_ready() => {
            Step::Wait(Wait { readiness: Readiness::ready(DELETION_WAITS, keeper), timeout, awaited })
        }
        (Some(_), step) => step,
        (None, step) if is_stopping_former_tenant(server, &step) => step,
        // The next Server for this machine would wait for a claim that has ended.
        (None, _) if facts.is_listed_in_use && !tenancy::is_in_use(server) && !is_forced(server) => {
            wait(Readiness::waiting_for("BMC", "the BMC still lists the machine as in use"), Some(ASK_BMC_AGAIN))
        }
        (None, _) => Step::Finalize,
    }
}

/// The next step for a Server that is to stay.
fn serve(facts: &Facts) -> Step {
    if let Some(step) = facts.adopt().or_else(|| facts.follow_holders()).or_else(|| facts.refill_budget()) {
        return step;
    }
    let (system, seen) = match facts.sight {
        Sight::NotYet => return Step::ReadMachine,
        Sight::Failed(error) => return Step::Fail(error.clone()),
        Sight::Seen(system, seen) => (system, seen),
    };
    let owned = facts.identify(system, seen).or_else(|| facts.return_to_claim()).or_else(|| facts.yield_to_twin());
    if let Some(step) = owned.or_else(|| facts.obey_administrator()) {
        return step;
    }
    let Some(power) = &system.power else {
        return stuck("PowerStateUnknown", "the BMC does not say whether the machine is on, so nothing is sent to it");
    };
    let machine = Known { facts, system, power };
    machine.find_occupant().or_else(|| machine.adjust()).unwrap_or_else(|| machine.follow_state())
}

/// The facts about a Server that owns its machine and knows its power state.
struct Known<'a> {
    facts: &'a Facts<'a>,
    system: &'a System,
    power: &'a PowerState,
}

pub const DELETION_WAITS: &str = "DeletionWaits";

/// Why the Server cannot be deleted now, if it cannot.
pub fn keeper(server: &Server, has_lost_bmc: bool) -> Option<String> {
    let (annotation, value) = (names::FORCE_UPDATE, names::FORCE_UPDATE_OR_DELETE);
    // Without a BMC no maintenance can go on, but a machine that is on may be flashing.
    let is_idle_for_good = has_lost_bmc && server.status.power_state == PowerState::Off;
    // The state alone refuses a deletion but holds none up, since an ignored Server never leaves it.
    let is_in_maintenance = server.spec.server_maintenance_ref.is_some()
        || (server.status.state == ServerState::Maintenance && !server.metadata.is_deleting());
    let obstacle = match tenancy::tenant(server) {
        _ if is_forced(server) => return None,
        Some(claim) => format!("is claimed by {}; delete that claim", tenancy::qualified_name(claim)),
        None if is_in_maintenance && !is_idle_for_good => "is in maintenance; end that".into(),
        None => return None,
    };
    Some(format!("Server {} {obstacle}, or annotate the Server with {annotation}={value}", server.metadata.name))
}

/// A machine that was released is shut down before its Server goes, unless that does not work.
fn is_stopping_former_tenant(server: &Server, step: &Step) -> bool {
    let is_released = matches!(server.status.state, ServerState::Reserved | ServerState::Released);
    let is_on_the_way = match step {
        Step::Wait(wait) => wait.awaited == Awaited::Power && wait.readiness.blocker().is_none(),
        Step::Send { change, .. } => !change.is_repeat,
        Step::Leave | Step::Fail(_) | Step::Enter(ServerState::Available | ServerState::Initial) => false,
        _ => true,
    };
    is_released && is_on_the_way && !is_forced(server)
}

fn is_forced(server: &Server) -> bool {
    server.metadata.annotation(names::FORCE_UPDATE) == Some(names::FORCE_UPDATE_OR_DELETE)
}

impl Facts<'_> {
    fn annotation(&self, name: &str) -> Option<&str> {
        self.server.metadata.annotation(name)
    }

    fn runs(&self) -> Runs {
        tenancy::runs(self.server)
    }

    /// The claim that holds the Server.
    fn tenant(&self) -> Option<&ServerClaim> {
        self.claim.as_ref().filter(|claim| tenancy::holds(claim, self.server))
    }

    /// The step that gives an annotation this value, unless it has it.
    fn mark(&self, name: &'static str, value: Option<&str>) -> Option<Step> {
        (self.annotation(name) != value).then(|| Step::Annotate(name, value.map(str::to_owned)))
    }
}
