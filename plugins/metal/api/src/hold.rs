//! For a plugin that needs a Server to itself: request a maintenance, await the grant, release.
//!
//! The maintenance is named after its owner's UID, so repeating a request never makes a second one.

use davit_sdk::{
    Controller, Keys, Manifest, Metadata, ObjectRule, Resource, Result, Stored, Trigger, Verb, Watch, cache, cluster,
    stable_hash,
};

use crate::{READY, Readiness, Server, ServerMaintenance, ServerMaintenanceSpec, ServerState, names};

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
        None => {
            let mut metadata = Metadata::named(Some(namespace), &name_for(owner)).owned_by(owner);
            metadata.annotations.insert(names::MAINTENANCE_REASON.into(), owner.key().to_string());
            cluster::create(&ServerMaintenance::new(metadata, terms))?
        }
        Some(earlier) if earlier.metadata.is_deleting() || earlier.spec.server_ref.name != server => {
            release(owner, namespace)?;
            return Ok(Hold::Waiting(Readiness::waiting_for("Release", "an earlier maintenance is ending")));
        }
        Some(mut own) => {
            own.update(|own| own.spec = terms)?;
            own
        }
    };
    let grants = |server: &Stored<Server>| is_granted(server, &maintenance);
    // The cache may be behind, and a BMC cannot refuse a stale request.
    if cache::get(None, &server)?.is_some_and(|cached| grants(&cached))
        && let Some(held) = cluster::get(None, &server)?.filter(grants)
    {
        return Ok(Hold::Granted(Box::new(held)));
    }
    let obstacle = maintenance.status.conditions.get(READY).filter(|ready| !ready.holds());
    let message = obstacle.map_or_else(|| format!("Server {server} is not held yet"), |ready| ready.message.clone());
    Ok(Hold::Waiting(Readiness::waiting_for("Maintenance", message)))
}

/// Gives the Server back. Returns whether the maintenance is gone; if not, the owner is woken when it is.
pub fn release(owner: &impl Resource, namespace: &str) -> Result<bool> {
    let own = || cache::get::<ServerMaintenance>(Some(namespace), &name_for(owner));
    own()?.iter().filter(|own| !own.metadata.is_deleting()).try_for_each(Stored::delete)?;
    Ok(own()?.is_none())
}

pub fn is_granted(server: &Server, maintenance: &ServerMaintenance) -> bool {
    server.status.state == ServerState::Maintenance
        && server.spec.server_maintenance_ref.as_ref().is_some_and(|holder| holder.identifies(maintenance))
}

fn name_for<R: Resource>(owner: &R) -> String {
    let uid = owner.metadata().uid.as_deref().unwrap_or_default();
    format!("{}-{:012x}", R::KIND.kind.to_lowercase(), stable_hash(uid) >> 16)
}
