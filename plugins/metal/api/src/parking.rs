//! The record of parking, which hands a machine to an outside tool.

use crate::{Server, ServerState, operation};

/// The marker on a parked Server, which counts by its presence. The state `Parked` follows it.
pub const MARKER: &str = "metal.ironcore.dev/parked";

pub fn is_parked(server: &Server) -> bool {
    server.metadata.annotation(MARKER).is_some()
}

/// Whether somebody may be working on the machine and its BMC: a maintenance holds the Server, or it is parked.
pub fn is_handed_over(server: &Server) -> bool {
    server.spec.server_maintenance_ref.is_some() || is_parked(server)
}

pub fn is_requested(server: &Server) -> bool {
    operation::requested(&server.metadata) == Some(operation::PARK)
}

/// Why nothing may take the Server or drive its machine, as a phrase to follow the Server's name.
pub fn obstacle(server: &Server) -> Option<&'static str> {
    let is_parking = is_requested(server) && can_park_in(&server.status.state);
    is_parked(server).then_some("is parked").or(is_parking.then_some("is to be parked"))
}

/// In any other state a request waits, and all goes on as usual.
pub fn can_park_in(state: &ServerState) -> bool {
    matches!(state, ServerState::Available | ServerState::Reserved)
}
