//! For a plugin that needs a Server to itself: request a maintenance, await the grant, release.
//!
//! [`request`] and [`release`] serve an object that names one Server. They are made of [`create`] and
//! [`Ticket`], which also serve one that needs several.

use davit_sdk::{
    Conditions, Controller, ErrorKind, Keys, Manifest, Metadata, ObjectRule, Resource, Result, Stored, Trigger, Verb,
    Watch, cache, cluster, stable_hash,
};

use crate::{
    Blocker, MaintenancePolicy, Power, READY, Readiness, Server, ServerMaintenance, ServerMaintenanceSpec, ServerState,
    names, record::annotate, tenancy,
};

/// The indexed field by which an owner names its Server.
const SERVER_NAME: &str = "/spec/serverRef/name";

pub enum Hold {
    /// With what to show on the owner, which is woken when that changes.
    Waiting(Readiness),
    Granted(Box<Stored<Server>>),
}

/// Adds the controller to the manifest with its watch, and what [`request`] and [`release`] need.
/// Its objects name their Server in `spec.serverRef`.
pub fn declare(mut manifest: Manifest, controller: Controller) -> Manifest {
    let (servers, maintenances) = (Server::KIND, ServerMaintenance::KIND);
    manifest.objects.extend([
        ObjectRule::new(servers.clone(), [Verb::Read]),
        ObjectRule::new(maintenances.clone(), [Verb::Read, Verb::Create, Verb::Patch, Verb::Delete]),
    ]);
    let own = Watch::new(controller.kind.clone()).index([SERVER_NAME]);
    manifest.watches.extend([own, Watch::new(servers.clone()), Watch::new(maintenances.clone())]);
    let grant = ["/spec/serverMaintenanceRef", "/status/state", "/status/powerState"];
    manifest.controllers.push(
        controller
            .trigger(Trigger::new(maintenances, Keys::Owner))
            .trigger(Trigger::new(servers, Keys::NamingItAt(SERVER_NAME.into())).on_fields(grant)),
    );
    manifest
}

/// Call it on every pass that needs the Server. The maintenance is in `namespace`, which for a
/// namespaced owner must be its own.
pub fn request(owner: &impl Resource, namespace: &str, terms: ServerMaintenanceSpec) -> Result<Hold> {
    let server = terms.server_ref.name.clone();
    let maintenance = match cache::get::<ServerMaintenance>(Some(namespace), &name_for(owner))? {
        None => create(owner, namespace, &name_for(owner), terms, &[])?,
        Some(earlier) if earlier.metadata.is_deleting() || earlier.spec.server_ref.name != server => {
            release(owner, namespace)?;
            return Ok(Hold::Waiting(Readiness::waiting_for("Release", "an earlier maintenance is ending")));
        }
        Some(mut own) => {
            own.update(|own| own.spec = terms)?;
            own
        }
    };
    let obstacle = maintenance.status.conditions.get(READY).filter(|ready| !ready.holds());
    let message = obstacle.map_or_else(|| format!("Server {server} is not held yet"), |ready| ready.message.clone());
    let ticket = cache::get(None, &server)?.map(|server| Ticket { server, maintenance }).filter(Ticket::is_granted);
    Ok(match ticket.map(|ticket| ticket.confirm()).transpose()?.flatten() {
        Some(held) => Hold::Granted(Box::new(held)),
        None => Hold::Waiting(Readiness::waiting_for("Maintenance", message)),
    })
}

/// Gives the Server back. Returns whether the maintenance is gone; if not, the owner is woken when it is.
pub fn release(owner: &impl Resource, namespace: &str) -> Result<bool> {
    let own = || cache::get::<ServerMaintenance>(Some(namespace), &name_for(owner));
    end(own()?)?;
    Ok(own()?.is_none())
}

/// Deletes those of the maintenances that are not being deleted yet.
pub fn end(maintenances: impl IntoIterator<Item = Stored<ServerMaintenance>>) -> Result<()> {
    maintenances.into_iter().filter(|it| !it.metadata.is_deleting()).try_for_each(|it| it.delete())
}

/// Creates a maintenance for `owner`. A repeated request finds the first one, and a name that is
/// otherwise taken is a conflict.
pub fn create(
    owner: &impl Resource,
    namespace: &str,
    name: &str,
    terms: ServerMaintenanceSpec,
    annotations: &[(&str, &str)],
) -> Result<Stored<ServerMaintenance>> {
    let mut metadata = Metadata::named(Some(namespace), name).owned_by(owner);
    annotate(&mut metadata, names::MAINTENANCE_REASON, Some(&owner.key().to_string()));
    annotations.iter().for_each(|(name, value)| annotate(&mut metadata, name, Some(value)));
    match cluster::create(&ServerMaintenance::new(metadata, terms)) {
        Err(taken) if taken.kind == ErrorKind::Conflict => cluster::get::<ServerMaintenance>(Some(namespace), name)?
            .filter(|found| owner.controls(&**found) && !found.metadata.is_deleting())
            .ok_or(taken),
        other => other,
    }
}

pub fn is_granted(server: &Server, maintenance: &ServerMaintenance) -> bool {
    server.status.state == ServerState::Maintenance
        && server.spec.server_maintenance_ref.as_ref().is_some_and(|holder| holder.identifies(maintenance))
}

/// A name that follows from the owner's UID, so that repeating a request never makes a second maintenance.
fn name_for<R: Resource>(owner: &R) -> String {
    let uid = owner.metadata().uid.as_deref().unwrap_or_default();
    format!("{}-{:012x}", R::KIND.kind.to_lowercase(), stable_hash(uid) >> 16)
}

/// A Server, and the maintenance that is to hold it.
pub struct Ticket {
    pub server: Stored<Server>,
    pub maintenance: Stored<ServerMaintenance>,
}

impl Ticket {
    pub fn is_granted(&self) -> bool {
        is_granted(&self.server, &self.maintenance)
    }

    /// The live Server, if it is granted. A cache may be behind, and a BMC cannot refuse a stale request.
    pub fn confirm(&self) -> Result<Option<Stored<Server>>> {
        Ok(cluster::get::<Server>(None, self.server.name())?.filter(|live| is_granted(live, &self.maintenance)))
    }

    pub fn awaits_approval(&self) -> bool {
        self.maintenance.spec.policy == MaintenancePolicy::OwnerApproval
            && self.server.spec.server_maintenance_ref.is_none()
            && tenancy::tenant(&self.server).is_some()
    }

    pub fn await_grant(&self) -> Readiness {
        let what = format!("waiting for Server {} to enter maintenance", self.server.name());
        wait_on(&self.maintenance.status.conditions, "Maintenance", what)
    }

    pub fn asks_for(&self, power: &Power) -> bool {
        self.maintenance.spec.server_power == *power
    }

    pub fn ask_for(&mut self, power: &Power) -> Result<()> {
        self.maintenance.update(|maintenance| maintenance.spec.server_power = power.clone())
    }

    /// `None` once the machine is in that state, and nobody is taking it out of it.
    pub fn await_power(&self, power: &Power) -> Option<Readiness> {
        let Server { spec, status, .. } = &*self.server;
        let is_there = spec.power == *power && status.power_state.as_str() == power.as_str();
        let what = format!("Server {} is to be {power}", self.server.name());
        // The maintenance tells the Server, and the Server tells the BMC.
        let whose_turn = if spec.power == *power { &status.conditions } else { &self.maintenance.status.conditions };
        (!is_there).then(|| wait_on(whose_turn, "Power", what))
    }
}

/// Passes on what keeps the object with these conditions from getting there, a Policy's hold included.
pub fn wait_on(conditions: &Conditions, awaited: &str, what: String) -> Readiness {
    let Some((blocker, ready)) = Blocker::of(conditions).zip(conditions.get(READY)) else {
        return Readiness::waiting_for(awaited, what);
    };
    let message = format!("{what}: {}", ready.message);
    match blocker {
        Blocker::Policy => Readiness::blocked(blocker, message),
        _ => Readiness::waiting_for(awaited, message),
    }
}
