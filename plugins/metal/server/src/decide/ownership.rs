//! Decides whether the machine that answers is this Server's, and who is using it.

use std::time::Duration;

use davit_sdk::Resource;
use metal_api::{
    ClaimPhase, PowerState, Readiness, Server, ServerClaim, ServerState, names, operation,
    tenancy::{self, Workload, qualified_name},
};
use metal_machine::{
    System,
    identity::{Identity, IdentityMatch},
    persistent_error,
};

use super::{Claimant, Facts, OperationAction, Requester, Step, VerifiedMachine, stuck, wait};

/// The requeue delay for `ClaimedElsewhere`, since a claim that names another Server triggers no reconcile of this one.
const CLAIMED_ELSEWHERE_REQUEUE: Duration = Duration::from_secs(60);

/// Of two Servers for one machine, whether the first is the one that may write to it.
pub fn outranks(server: &Server, twin: &Server) -> bool {
    let rank = |it: &Server| {
        let is_new = matches!(it.status.state, ServerState::Unset | ServerState::Initial);
        let is_duplicate = it.metadata.annotation(names::DUPLICATE_OF).is_some();
        (tenancy::tenant(it).is_none(), is_duplicate, is_new, it.metadata.creation_timestamp, it.metadata.name.clone())
    };
    rank(server) < rank(twin)
}

impl Facts<'_> {
    pub(super) fn check_identity(&self, system: &System, seen: &Identity) -> Option<Step> {
        match seen.compare_with_server(self.server, system) {
            IdentityMatch::AsRecorded => None,
            IdentityMatch::Learned(identity) => Some(Step::RecordIdentity(identity)),
            IdentityMatch::UuidChanged(identity) => Some(Step::FollowUuid(identity)),
            IdentityMatch::Replaced(identity) => Some(Step::AcceptReplacement(identity)),
            IdentityMatch::Wrong(mismatch) => Some(Step::Fail(persistent_error("WrongMachine", mismatch))),
        }
    }

    /// The claimants that show signs of having bound a machine, as opposed to waiting for this one.
    pub(super) fn bound_claimants(&self) -> Vec<&ServerClaim> {
        let has_bound = |Claimant { claim, has_boot_configuration }: &&Claimant| {
            // A restored claim has no status, and a person removes its label to accept a changed machine.
            let has_traces = *has_boot_configuration || claim.metadata.annotation(names::RUNNING_IMAGE).is_some();
            match claim.metadata.labels.get(names::CLAIMED_MACHINE) {
                Some(machine) => machine != names::MACHINE_LOST,
                None => claim.status.phase == ClaimPhase::Bound || (has_traces && !self.workload().is_disposable()),
            }
        };
        self.claimants.iter().filter(has_bound).map(|it| &it.claim).filter(|it| !it.metadata.is_deleting()).collect()
    }

    /// Returns a Server to its claim, if it lost `serverClaimRef` by being recreated or edited.
    pub(super) fn return_to_claim(&self) -> Option<Step> {
        let (server, workload) = (self.server, self.workload());
        let can_be_bound = server.status.state == ServerState::Available
            && workload.is_disposable()
            && self.annotation(names::OWNER_UNKNOWN).is_none();
        if server.spec.server_claim_ref.is_some()
            || server.status.state == ServerState::Released
            || can_be_bound
            || self.twins.iter().any(|twin| tenancy::tenant(twin).is_some())
        {
            return None;
        }
        let is_for_this_machine = |claim: &&ServerClaim| {
            let machine = claim.metadata.labels.get(names::CLAIMED_MACHINE).map(String::as_str);
            claim.spec.server_name() == Some(server.name())
                && machine.is_none_or(|machine| Some(machine) == self.annotation(names::FINGERPRINT))
        };
        let claimants = self.bound_claimants();
        // `unclaimable` and taints keep out only a claim that has not had the machine.
        let is_admitted = |claim: &&ServerClaim| {
            claim.metadata.labels.contains_key(names::CLAIMED_MACHINE)
                || (server.spec.unclaimable != Some(true) && tenancy::untolerated_taint(claim, server).is_none())
        };
        let running = claimants.iter().copied().find(|claim| workload.image_for(&claim.full_ref()).is_some());
        let only = claimants.first().copied().filter(|_| claimants.len() == 1).filter(is_admitted);
        running.or(only).filter(is_for_this_machine).map(|claim| Step::ReturnToClaim(claim.full_ref()))
    }

    /// Marks the Server as a duplicate while a twin outranks it, and clears the mark afterwards.
    pub(super) fn check_duplicate(&self) -> Option<Step> {
        let best = self.twins.iter().reduce(|best, twin| if outranks(twin, best) { twin } else { best });
        let Some(original) = best.filter(|best| outranks(best, self.server)).map(Resource::name) else {
            return self.annotation(names::DUPLICATE_OF).map(|_| Step::ClearDuplicateMark);
        };
        let message = format!(
            "Server {original} stands for the same machine, so this one sends nothing; \
             delete this Server's BMC"
        );
        self.ensure_annotation(names::DUPLICATE_OF, Some(original)).or_else(|| Some(stuck("Duplicate", message)))
    }
}

impl VerifiedMachine<'_> {
    /// Records the workload of a machine that the operator did not boot, or waits if its owner is in doubt.
    pub(super) fn determine_workload(&self) -> Option<Step> {
        let (facts, workload, is_off) = (self.facts, self.facts.workload(), *self.power == PowerState::Off);
        let is_in_maintenance = facts.server.status.state == ServerState::Maintenance;
        if let Some(tenant) = tenancy::tenant(facts.server) {
            // A maintenance may have switched off a machine that had been running for the claim.
            let was_running = !is_off || (is_in_maintenance && facts.server.spec.boot_configuration_ref.is_some());
            let claim = facts.tenant().filter(|_| matches!(workload, Workload::Unknown | Workload::Stranger));
            let image = |claim: &ServerClaim| {
                claim.metadata.annotation(names::RUNNING_IMAGE).unwrap_or(&claim.spec.image).to_owned()
            };
            let found = claim.map(|claim| match was_running {
                true => Workload::Claim { claim: qualified_name(tenant), image: image(claim), inherited: true },
                false => Workload::Nothing,
            });
            return facts.ensure_annotation(names::OWNER_UNKNOWN, None).or(found.map(Step::RecordBoot));
        }
        // Only an Enforced maintenance can have taken a Server whose owner is in doubt, and that may go on.
        if let Some(doubt) = self.check_possible_owner() {
            return (!is_in_maintenance).then_some(doubt);
        }
        let found = match workload {
            Workload::Unknown if !is_off => Workload::Stranger,
            Workload::Unknown => Workload::Nothing,
            Workload::Stranger | Workload::Claim { .. } if is_off && !is_in_maintenance => Workload::Nothing,
            _ => return self.discover_operation(),
        };
        Some(Step::RecordBoot(found))
    }

    /// The step for a machine that may belong to a claim, though its Server names none.
    fn check_possible_owner(&self) -> Option<Step> {
        let facts = self.facts;
        if let Some(claim) = facts.bound_claimants().first().filter(|_| !facts.workload().is_disposable()) {
            let (name, named) = (qualified_name(&claim.full_ref()), claim.spec.server_name().unwrap_or_default());
            let message = format!(
                "ServerClaim {name} has bound Server {named} or this machine, and this Server cannot return to it; \
                 restore the Server that it had, or see the claim's Ready condition"
            );
            return Some(wait(Readiness::stuck("ClaimedElsewhere", message), Some(CLAIMED_ELSEWHERE_REQUEUE)));
        }
        let value = facts.annotation(names::OWNER_UNKNOWN)?;
        if value == names::UNCHECKED {
            return facts.ensure_annotation(names::OWNER_UNKNOWN, (*self.power != PowerState::Off).then_some("true"));
        }
        let advice = format!("restore it, or remove the annotation {}", names::OWNER_UNKNOWN);
        let doubt = stuck(
            "OwnerUnknown",
            format!("the machine may belong to a claim or maintenance that is missing; {advice}"),
        );
        Some(self.discover_operation().unwrap_or(doubt))
    }

    fn discover_operation(&self) -> Option<Step> {
        let is_asked = operation::requested(&self.facts.server.metadata) == Some(operation::DISCOVER);
        is_asked.then_some(Step::RunOperation(Requester::Administrator, OperationAction::Discover))
    }
}
