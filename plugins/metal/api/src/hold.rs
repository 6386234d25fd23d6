//! Gives a plugin exclusive use of a Server: request a maintenance, wait until it is granted, then release it.
//!
//! The owner is the plugin's object on whose behalf the maintenance is created. [`request`] and [`release`] serve an
//! owner that names one Server. An owner that needs several uses [`create`] and [`HoldRequest`] directly.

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

/// The result of [`request`].
pub enum Hold {
    /// Not granted yet. Report the readiness on the owner, which is reconciled again when it changes.
    Waiting(Readiness),
    Granted(Box<Stored<Server>>),
}

/// Adds the controller to the manifest, with the watches and permissions that [`request`] and [`release`] need. The
/// controller's objects must name their Server in `spec.serverRef`.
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

/// Creates or updates the owner's maintenance, and tells whether it is granted. Call this in every reconcile that needs
/// the Server. The maintenance is in `namespace`, which for a namespaced owner must be its own.
pub fn request(owner: &impl Resource, namespace: &str, spec: ServerMaintenanceSpec) -> Result<Hold> {
    let server = spec.server_ref.name.clone();
    let maintenance = match cache::get::<ServerMaintenance>(Some(namespace), &name_for(owner))? {
        None => create(owner, namespace, &name_for(owner), spec, &[])?,
        Some(earlier) if earlier.metadata.is_deleting() || earlier.spec.server_ref.name != server => {
            release(owner, namespace)?;
            return Ok(Hold::Waiting(Readiness::waiting_for("Release", "an earlier maintenance is ending")));
        }
        Some(mut own) => {
            // The API server fills in a priority of 0, which is no difference.
            let priority = spec.priority.or(own.spec.priority.filter(|priority| *priority == 0));
            own.update(|own| own.spec = ServerMaintenanceSpec { priority, ..spec })?;
            own
        }
    };
    let obstacle = maintenance.status.conditions.get(READY).filter(|ready| !ready.holds());
    let message = obstacle
        .map_or_else(|| format!("waiting for Server {server} to enter maintenance"), |ready| ready.message.clone());
    let hold =
        cache::get(None, &server)?.map(|server| HoldRequest { server, maintenance }).filter(HoldRequest::is_granted);
    Ok(match hold.map(|hold| hold.confirm()).transpose()?.flatten() {
        Some(live) => Hold::Granted(Box::new(live)),
        None => Hold::Waiting(Readiness::waiting_for("Maintenance", message)),
    })
}

/// Deletes the owner's maintenance. Returns whether it is gone; if not, the owner is reconciled again when it is.
pub fn release(owner: &impl Resource, namespace: &str) -> Result<bool> {
    let own = || cache::get::<ServerMaintenance>(Some(namespace), &name_for(owner));
    end(own()?)?;
    Ok(own()?.is_none())
}

/// Deletes each maintenance, unless it is already being deleted.
pub fn end(maintenances: impl IntoIterator<Item = Stored<ServerMaintenance>>) -> Result<()> {
    maintenances.into_iter().filter(|it| !it.metadata.is_deleting()).try_for_each(|it| it.delete())
}

/// Creates a maintenance for `owner`. A repeated call returns the existing maintenance, and fails with a conflict if
/// that belongs to something else or is being deleted.
pub fn create(
    owner: &impl Resource,
    namespace: &str,
    name: &str,
    spec: ServerMaintenanceSpec,
    annotations: &[(&str, &str)],
) -> Result<Stored<ServerMaintenance>> {
    let mut metadata = Metadata::named(Some(namespace), name).owned_by(owner);
    annotate(&mut metadata, names::MAINTENANCE_REASON, Some(&owner.key().to_string()));
    annotations.iter().for_each(|(name, value)| annotate(&mut metadata, name, Some(value)));
    match cluster::create(&ServerMaintenance::new(metadata, spec)) {
        Err(taken) if taken.kind == ErrorKind::Conflict => cluster::get::<ServerMaintenance>(Some(namespace), name)?
            .filter(|found| owner.controls(&**found) && !found.metadata.is_deleting())
            .ok_or(taken),
        other => other,
    }
}

/// Whether the Server is in state Maintenance for this maintenance.
pub fn is_granted(server: &Server, maintenance: &ServerMaintenance) -> bool {
    server.status.state == ServerState::Maintenance
        && server.spec.server_maintenance_ref.as_ref().is_some_and(|holder| holder.refers_to(maintenance))
}

/// Derives the name from the owner's UID, so that a repeated request never creates a second maintenance.
fn name_for<R: Resource>(owner: &R) -> String {
    let uid = owner.metadata().uid.as_deref().unwrap_or_default();
    format!("{}-{:012x}", R::KIND.kind.to_lowercase(), stable_hash(uid) >> 16)
}

/// A Server, and the maintenance that requests it.
pub struct HoldRequest {
    pub server: Stored<Server>,
    pub maintenance: Stored<ServerMaintenance>,
}

impl HoldRequest {
    pub fn is_granted(&self) -> bool {
        is_granted(&self.server, &self.maintenance)
    }

    /// Reads the Server live, and returns it if the maintenance is granted. The cache may be behind, and a BMC cannot
    /// refuse a stale request.
    pub fn confirm(&self) -> Result<Option<Stored<Server>>> {
        Ok(cluster::get::<Server>(None, self.server.name())?.filter(|live| is_granted(live, &self.maintenance)))
    }

    pub fn awaits_approval(&self) -> bool {
        self.maintenance.spec.policy == MaintenancePolicy::OwnerApproval
            && self.server.spec.server_maintenance_ref.is_none()
            && tenancy::tenant(&self.server).is_some()
    }

    /// The readiness to report while the maintenance is not granted.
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

    /// The readiness to report until the machine has this power state and the Server's spec agrees. Then `None`.
    pub fn await_power(&self, power: &Power) -> Option<Readiness> {
        let Server { spec, status, .. } = &*self.server;
        let is_there = spec.power == *power && status.power_state.as_str() == power.as_str();
        let what = format!("Server {} is to be {power}", self.server.name());
        // The power goes from the maintenance to the Server's spec to the BMC. Report on the stage that it is at.
        let conditions = if spec.power == *power { &status.conditions } else { &self.maintenance.status.conditions };
        (!is_there).then(|| wait_on(conditions, "Power", what))
    }
}

/// The readiness of an object that waits for another, which has these `conditions`. If the other is blocked, its
/// message is appended, and if a Policy blocks it, the waiting object counts as blocked too.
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
