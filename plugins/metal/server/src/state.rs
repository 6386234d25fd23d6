//! The changes of state that follow from who holds a Server. Pure, and they need no BMC.

use std::time::Duration;

use davit_sdk::{Resource, Timestamp, runtime::remaining};
use metal_api::{Server, ServerClaim, ServerState, names};

use crate::records::Records;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Enter(ServerState),
    /// The holder is gone, and may be about to appear: objects are restored one at a time.
    Grace {
        since: Timestamp,
        left: Duration,
    },
    DropMaintenance,
    DropClaim,
    /// The state fits the holder.
    Settled,
}

/// Whether the claim that a Server names really has it. After a restore or a move the UID is
/// another, and the claim's own `serverRef` settles it.
pub fn is_held_by(server: &Server, claim: &ServerClaim) -> bool {
    let is_referenced = server.spec.server_claim_ref.as_ref().is_some_and(|holder| holder.identifies(claim));
    claim.spec.server_name().map_or(is_referenced, |name| name == server.name())
}

/// `holder_exists` speaks of the maintenance that the Server names, or else of its claim.
pub fn next_step(server: &Server, holder_exists: bool, grace: Duration, now: Timestamp) -> Step {
    use ServerState::{Initial, Maintenance, Released, Reserved, Unset};
    let (spec, state) = (&server.spec, &server.status.state);
    let after_grace = |step| {
        let since = server.status.conditions.holder_missing_since().unwrap_or(now);
        remaining(since, grace, now).map_or(step, |left| Step::Grace { since, left })
    };
    match (spec.server_maintenance_ref.is_some(), spec.server_claim_ref.is_some()) {
        (true, _) if *state != Maintenance => Step::Enter(Maintenance),
        (true, _) if !holder_exists => after_grace(Step::DropMaintenance),
        (false, true) if names::is_released(server) && *state != Released => Step::Enter(Released),
        (false, true) if *state == Released => Step::Settled,
        (false, true) if *state != Reserved => Step::Enter(Reserved),
        (false, true) if holder_exists => Step::Settled,
        (false, true) => after_grace(Step::DropClaim),
        (false, false) if matches!(state, Unset | Maintenance) => Step::Enter(Initial),
        (true, _) | (false, false) => Step::Settled,
    }
}
