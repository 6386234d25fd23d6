//! Asks for the maintenances that a flow needs, switches power through them, and gives them back.
//!
//! A flow finds its own by their owner reference. The references in its spec are for people, and
//! for maintenances that people provide, so losing them leaks nothing.

use davit_sdk::{Conditions, ErrorKind, Metadata, Object, Resource, Result, Stored, cache, cluster, stable_hash};
use metal_api::{
    Power, PowerState, READY, Readiness, Server, ServerMaintenance, ServerMaintenanceSpec, hold::is_granted, names,
};

use crate::{FlowSpec, Progress, Target, journal::DENIED};

/// An indexed field of ServerMaintenances.
pub const OWNER_UID: &str = "/metadata/ownerReferences/0/uid";

/// Reasons of another object's `Ready` condition.
const AWAITS_REGISTRATION: &str = "WaitingForRegistration";
const APPROVAL_NEEDED: &str = "ApprovalNeeded";

/// On an object whose dependents the garbage collector deletes first.
const FOREGROUND_DELETION: &str = "foregroundDeletion";

type Flow<S> = Stored<Object<S>>;

/// A Server, and the maintenance that is to hold it for the flow.
pub struct Hold {
    pub server: Stored<Server>,
    maintenance: Stored<ServerMaintenance>,
}

impl Hold {
    pub fn is_granted(&self) -> bool {
        is_granted(&self.server, &self.maintenance)
    }

    /// A cache may be behind, and a BMC cannot refuse a stale request.
    pub fn confirm(&self) -> Result<()> {
        match cluster::get::<Server>(None, self.server.name())? {
            Some(server) if is_granted(&server, &self.maintenance) => Ok(()),
            _ => Err(ErrorKind::Conflict.because(format!("Server {} has left maintenance", self.server.name()))),
        }
    }

    pub fn awaits_approval(&self) -> bool {
        self.maintenance.status.conditions.get(READY).is_some_and(|ready| ready.reason == APPROVAL_NEEDED)
    }

    pub fn await_grant(&self) -> Progress {
        let what = format!("ServerMaintenance {} does not hold Server {}", self.maintenance.name(), self.server.name());
        wait_on(&self.maintenance.status.conditions, "Maintenance", what)
    }

    pub fn asks_for(&self, power: &Power) -> bool {
        self.maintenance.spec.server_power == *power
    }

    pub fn ask_for(&mut self, power: &Power) -> Result<()> {
        self.maintenance.update(|maintenance| maintenance.spec.server_power = power.clone())
    }

    /// `None` once the machine is in that state, and nobody is taking it out of it.
    pub fn await_power(&self, power: &Power) -> Option<Progress> {
        let Server { spec, status, .. } = &*self.server;
        let is_there = spec.power == *power && status.power_state.as_str() == power.as_str();
        let what = format!("Server {} is to be {power}", self.server.name());
        // The maintenance tells the Server, and the Server tells the BMC.
        let whose_turn = if spec.power == *power { &status.conditions } else { &self.maintenance.status.conditions };
        (!is_there).then(|| wait_on(whose_turn, "Power", what))
    }
}

/// Passes on what keeps the other object from getting there, a policy's hold included.
fn wait_on(conditions: &Conditions, awaited: &str, what: String) -> Progress {
    let Some(obstacle) = conditions.get(READY).filter(|ready| Readiness::is_stuck(ready)) else {
        return Progress::Waiting(Readiness::waiting_for(awaited, what));
    };
    let message = format!("{what}: {}", obstacle.message);
    if obstacle.reason == DENIED {
        Progress::Held(Readiness::stuck(DENIED, message))
    } else {
        Progress::Waiting(Readiness::waiting_for(awaited, message))
    }
}

/// Includes those that are being deleted.
fn owned<S: FlowSpec>(flow: &Object<S>) -> Result<Vec<Stored<ServerMaintenance>>> {
    cache::search().field(OWNER_UID, flow.metadata.uid.as_deref().unwrap_or_default()).all()
}

/// Those that the flow owns or refers to, and that are there to stay.
pub fn existing<S: FlowSpec>(flow: &Object<S>, namespace: &str) -> Result<Vec<Stored<ServerMaintenance>>> {
    let mut found = Vec::new();
    for reference in flow.spec.maintenances().iter().filter(|reference| !reference.name().is_empty()) {
        found.extend(match cache::get(Some(namespace), reference.name())? {
            None => cluster::get::<ServerMaintenance>(Some(namespace), reference.name())?,
            cached => cached,
        });
    }
    // A reference that was copied along with the rest of a spec leads to another flow's.
    let is_another_flows = |maintenance: &ServerMaintenance| {
        let owner = maintenance.metadata.controller();
        owner.is_some_and(|owner| owner.api_version == S::KIND.api_version)
    };
    found.retain(|maintenance| !is_another_flows(maintenance));
    found.extend(owned(flow)?);
    // One that is deleted along with its flow goes on serving until the flow has let go.
    let is_collected = flow.metadata.is_deleting() && flow.metadata.has_finalizer(FOREGROUND_DELETION);
    found.retain(|it| !it.metadata.is_deleting() || (is_collected && flow.controls(&**it)));
    Ok(found)
}

/// Whether a maintenance that the flow refers to is gone, or it has written and has none at all.
pub fn has_lost_any<S: FlowSpec>(flow: &Object<S>, has_written: bool, namespace: &str) -> Result<bool> {
    let existing = existing(flow, namespace)?;
    let is_gone = |name: &str| !name.is_empty() && existing.iter().all(|maintenance| maintenance.name() != name);
    Ok((has_written && existing.is_empty()) || flow.spec.maintenances().iter().any(|it| is_gone(it.name())))
}

/// Whether the flow has all of these Servers already.
pub fn holds_all<S: FlowSpec>(flow: &Object<S>, servers: &[Stored<Server>], namespace: &str) -> Result<bool> {
    let existing = existing(flow, namespace)?;
    Ok(servers.iter().all(|server| existing.iter().any(|maintenance| is_granted(server, maintenance))))
}

/// Makes sure that there is a maintenance for each Server, and that the flow's spec lists them.
pub fn request<S: FlowSpec>(flow: &mut Flow<S>, servers: Vec<Stored<Server>>, namespace: &str) -> Result<Vec<Hold>> {
    let existing = existing(flow, namespace)?;
    let mut holds = Vec::new();
    for mut server in servers {
        let candidates = existing.iter().filter(|maintenance| maintenance.spec.server_ref.name == server.name());
        let mut maintenance = match candidates.min_by_key(|maintenance| !is_granted(&server, maintenance)) {
            Some(found) => found.clone(),
            None => {
                plan_power_off(&mut server)?;
                create(flow, &server, namespace)?
            }
        };
        if flow.controls(&*maintenance) {
            maintenance.update(|own| own.spec.policy = flow.spec.terms().server_maintenance_policy.clone())?;
        }
        holds.push(Hold { server, maintenance });
    }
    flow.update(|flow| flow.spec.set_maintenances(holds.iter().map(|hold| hold.maintenance.full_ref()).collect()))?;
    Ok(holds)
}

/// A free Server is discovered again after a maintenance, and that takes a machine that is off.
/// One that somebody else has left running is not ours to stop.
fn plan_power_off(server: &mut Stored<Server>) -> Result<()> {
    let Server { spec, status, .. } = &**server;
    let runs_discovery = status.conditions.get(READY).is_some_and(|ready| ready.reason == AWAITS_REGISTRATION);
    let is_idle = status.power_state == PowerState::Off || spec.power == Power::Off || runs_discovery;
    if spec.server_claim_ref.is_some() || !is_idle {
        return Ok(());
    }
    server.update(|it| drop(it.metadata.annotations.insert(names::POWER_OFF_AFTER_MAINTENANCE.into(), "true".into())))
}

/// The name follows from the flow and the Server, so a repeated request cannot make a second one.
fn create<S: FlowSpec>(flow: &Object<S>, server: &Server, namespace: &str) -> Result<Stored<ServerMaintenance>> {
    let identity = format!("{} {}", flow.metadata.uid.as_deref().unwrap_or_default(), server.name());
    let unique = format!("{}-{:012x}", S::MAINTENANCE_PREFIX, stable_hash(&identity) >> 16);
    let spec = ServerMaintenanceSpec {
        server_ref: server.name().into(),
        policy: flow.spec.terms().server_maintenance_policy.clone(),
        server_power: Power::On,
        ..ServerMaintenanceSpec::default()
    };
    for name in S::Target::IS_ONE_SERVER.then(|| flow.name()).into_iter().chain([unique.as_str()]) {
        let mut metadata = Metadata::named(Some(namespace), name).owned_by(flow);
        metadata.annotations.insert(names::MAINTENANCE_REASON.into(), flow.key().to_string());
        match cluster::create(&ServerMaintenance::new(metadata, spec.clone())) {
            Err(error) if error.kind == ErrorKind::Conflict => {}
            other => return other,
        }
        let taken = cluster::get::<ServerMaintenance>(Some(namespace), name)?;
        if let Some(own) = taken.filter(|taken| flow.controls(&**taken) && !taken.metadata.is_deleting()) {
            return Ok(own);
        }
    }
    Err(metal_machine::problem("MaintenanceEnding", format!("ServerMaintenance {unique} is still being deleted")))
}

/// Deletes the flow's own maintenances and forgets the user's. Returns whether its own are gone.
pub fn release<S: FlowSpec>(flow: &mut Flow<S>) -> Result<bool> {
    owned(flow)?.iter().filter(|own| !own.metadata.is_deleting()).try_for_each(Stored::delete)?;
    flow.update(|flow| flow.spec.set_maintenances(Vec::new()))?;
    Ok(!owns_any(flow)?)
}

/// What to show while the flow's own maintenances are being deleted.
pub fn await_release<S: FlowSpec>(flow: &Object<S>) -> Result<Readiness> {
    let (owned, what) = (owned(flow)?, "its maintenance is ending");
    let hold = owned.iter().filter_map(|own| own.status.conditions.get(READY)).find(|ready| ready.reason == DENIED);
    Ok(match hold {
        Some(hold) => Readiness::stuck(DENIED, format!("{what}: {}", hold.message)),
        None => Readiness::waiting_for("Release", what),
    })
}

pub fn owns_any<S: FlowSpec>(flow: &Object<S>) -> Result<bool> {
    Ok(!owned(flow)?.is_empty())
}
