//! Decides the steps that park a Server, keep it parked and resume it.

use metal_api::{
    Power, PowerState, Readiness, ServerState, names,
    operation::{self, PARK, UNPARK},
    parking,
};

use super::{Facts, OperationAction, Requester, Step, VerifiedMachine, wait};
use crate::records::ServerConditions;

impl Facts<'_> {
    /// Handles `unpark`, and makes the state follow the marker. None of that needs the BMC.
    pub(super) fn follow_parking_marker(&self) -> Option<Step> {
        let (spec, is_in_state) = (&self.server.spec, self.server.status.state == ServerState::parked());
        match (parking::is_parked(self.server), operation::requested(&self.server.metadata)) {
            (_, Some(UNPARK)) => Some(Step::Unpark),
            (true, Some(PARK)) => Some(Step::Park),
            (true, Some(other)) => {
                let message = format!("the operation {other:?} is dropped, since the Server is parked");
                let action = OperationAction::Decline { reason: "ParkedOperationDropped", message };
                Some(Step::RunOperation(Requester::Administrator, action))
            }
            (true, None) => (!is_in_state).then(|| Step::Enter(ServerState::parked())),
            // With a holder, `sync_state_with_holder` picks the state to resume in.
            (false, _) => (is_in_state && spec.server_claim_ref.is_none() && spec.server_maintenance_ref.is_none())
                .then_some(Step::Enter(ServerState::Available)),
        }
    }

    /// Ends the reconcile of a parked Server, whose machine is only watched.
    pub(super) fn stay_parked(&self) -> Option<Step> {
        let message = format!(
            "an outside tool has the machine; to resume, annotate the Server with {}={UNPARK}",
            names::OPERATION
        );
        parking::is_parked(self.server).then(|| wait(Readiness::ready("Parked", message), None))
    }

    /// Parks a Server whose BMC does not answer, if its machine was last seen off and has not been started since.
    pub(super) fn park_unreachable(&self) -> Option<Step> {
        let status = &self.server.status;
        let is_off = status.power_state == PowerState::Off && status.conditions.power_change().is_none();
        (self.is_parking() && is_off).then_some(Step::Park)
    }

    /// Whether parking is requested, and the Server's state allows it.
    pub(super) fn is_parking(&self) -> bool {
        parking::is_requested(self.server) && parking::can_park_in(&self.server.status.state)
    }
}

impl VerifiedMachine<'_> {
    pub(super) fn park(&self) -> Option<Step> {
        self.facts.is_parking().then(|| self.switch_power(&Power::Off, None).unwrap_or(Step::Park))
    }
}
