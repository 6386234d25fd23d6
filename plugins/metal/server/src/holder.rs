//! Reads the claim or maintenance that a Server names.

use davit_sdk::{FullRef, Resource, Result, Stored, cache, cluster};
use metal_api::{MaintenanceState, Power, Server, ServerClaim, ServerMaintenance, ServerState, names};

use crate::state;

pub enum Source {
    Cache,
    Live,
}

impl Source {
    pub fn get<R: Resource>(&self, reference: &FullRef) -> Result<Option<Stored<R>>> {
        match (self, reference.namespace().filter(|namespace| !namespace.is_empty())) {
            (Self::Live, namespace @ Some(_)) if !reference.name().is_empty() => {
                cluster::get(namespace, reference.name())
            }
            (_, namespace) => cache::get(namespace, reference.name()),
        }
    }
}

pub fn exists(server: &Server, source: Source) -> Result<bool> {
    Ok(match (&server.spec.server_maintenance_ref, &server.spec.server_claim_ref) {
        (Some(maintenance), _) => source
            .get::<ServerMaintenance>(maintenance)?
            .is_some_and(|found| found.spec.server_ref.name == server.name()),
        (None, Some(claim)) => source.get::<ServerClaim>(claim)?.is_some_and(|claim| state::is_held_by(server, &claim)),
        (None, None) => true,
    })
}

pub fn name(server: &Server) -> String {
    let holders =
        [("ServerMaintenance", &server.spec.server_maintenance_ref), ("ServerClaim", &server.spec.server_claim_ref)];
    let named = holders.into_iter().find_map(|(kind, holder)| Some((kind, holder.as_ref()?)));
    named
        .map(|(kind, holder)| format!("{kind} {}/{}", holder.namespace().unwrap_or_default(), holder.name()))
        .unwrap_or_default()
}

/// What it asks for, unless it has left the Server's power to people.
pub fn power(server: &Server) -> Result<Option<Power>> {
    Ok(match (&server.status.state, &server.spec.server_maintenance_ref, &server.spec.server_claim_ref) {
        (ServerState::Maintenance, Some(maintenance), _) => Source::Cache
            .get::<ServerMaintenance>(maintenance)?
            .filter(|it| !names::is_ignored(&**it) && it.status.state != MaintenanceState::Failed)
            .map(|maintenance| maintenance.spec.server_power.clone()),
        (ServerState::Reserved, _, Some(claim)) => Source::Cache
            .get::<ServerClaim>(claim)?
            .filter(|claim| !names::is_ignored(&**claim) && state::is_held_by(server, claim))
            .map(|claim| if claim.metadata.is_deleting() { Power::Unset } else { claim.spec.power.clone() }),
        _ => None,
    })
}
