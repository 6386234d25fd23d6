//! Whether the machine that answers is this Server's, and who is using it.

use std::time::Duration;

use davit_sdk::Resource;
use metal_api::{
    ClaimPhase, PowerState, Readiness, Server, ServerClaim, ServerState, names, operation,
    tenancy::{self, Runs, qualified_name},
};
use metal_machine::{
    System,
    identity::{Finding, Identity},
    problem,
};

use super::{Claimant, Facts, Known, Order, Requester, Step, stuck, wait};

/// Nothing wakes a Server when a claim that names another Server changes.
const ASK_AGAIN: Duration = Duration::from_secs(60);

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
    pub(super) fn identify(&self, system: &System, seen: &Identity) -> Option<Step> {
        match seen.judge(self.server, system) {
            Finding::AsRecorded => None,
            Finding::Learned(identity) => Some(Step::RecordIdentity(identity)),
            Finding::UuidChanged(identity) => Some(Step::FollowUuid(identity)),
            Finding::Replaced(identity) => Some(Step::AcceptReplacement(identity)),
            Finding::Wrong(objection) => Some(Step::Fail(problem("WrongMachine", objection))),
        }
    }

    /// The claimants that show signs of having bound a machine, as opposed to waiting for this one.
    pub(super) fn entitled_claimants(&self) -> Vec<&ServerClaim> {
        let has_bound = |Claimant { claim, has_boot_configuration }: &&Claimant| {
            // A restored claim has no status, and a person removes its label to accept a changed machine.
            let has_traces = *has_boot_configuration || claim.metadata.annotation(names::RUNNING_IMAGE).is_some();
            match claim.metadata.labels.get(names::CLAIMED_MACHINE) {
                Some(machine) => machine != names::MACHINE_LOST,
                None => claim.status.phase == ClaimPhase::Bound || (has_traces && !self.runs().is_vacant()),
            }
        };
        self.claimants.iter().filter(has_bound).map(|it| &it.claim).filter(|it| !it.metadata.is_deleting()).collect()
    }

    /// A Server that has lost its claim's name, by being made again or edited, goes back to that claim.
    pub(super) fn return_to_claim(&self) -> Option<Step> {
        let (server, runs) = (self.server, self.runs());
        let can_be_bound = server.status.state == ServerState::Available
            && runs.is_vacant()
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
        let claimants = self.entitled_claimants();
        // A cordon or a taint keeps out only a claim that has not had the machine.
        let is_admitted = |claim: &&ServerClaim| {
            claim.metadata.labels.contains_key(names::CLAIMED_MACHINE)
                || (server.spec.unclaimable != Some(true) && tenancy::untolerated_taint(claim, server).is_none())
        };
        let running = claimants.iter().copied().find(|claim| runs.image_for(&claim.full_ref()).is_some());
        let only = claimants.first().copied().filter(|_| claimants.len() == 1).filter(is_admitted);
        running.or(only).filter(is_for_this_machine).map(|claim| Step::ReturnTo(claim.full_ref()))
    }

    pub(super) fn yield_to_twin(&self) -> Option<Step> {
        let best = self.twins.iter().reduce(|best, twin| if outranks(twin, best) { twin } else { best });
        let Some(original) = best.filter(|best| outranks(best, self.server)).map(Resource::name) else {
            return self.annotation(names::DUPLICATE_OF).map(|_| Step::Promote);
        };
        let message =
            format!("Server {original} stands for the same machine, so this one sends nothing; delete its BMC");
        self.mark(names::DUPLICATE_OF, Some(original)).or_else(|| Some(stuck("Duplicate", message)))
    }
}

impl Known<'_> {
    /// Settles what a machine runs that the operator did not boot, and waits where that cannot be told.
    pub(super) fn find_occupant(&self) -> Option<Step> {
        let (facts, runs, is_off) = (self.facts, self.facts.runs(), *self.power == PowerState::Off);
        let is_in_maintenance = facts.server.status.state == ServerState::Maintenance;
        if let Some(tenant) = tenancy::tenant(facts.server) {
            // A maintenance may have switched off a machine that had been running for the claim.
            let was_running = !is_off || (is_in_maintenance && facts.server.spec.boot_configuration_ref.is_some());
            let claim = facts.tenant().filter(|_| matches!(runs, Runs::Unknown | Runs::Stranger));
            let image = |claim: &ServerClaim| {
                claim.metadata.annotation(names::RUNNING_IMAGE).unwrap_or(&claim.spec.image).to_owned()
            };
            let found = claim.map(|claim| match was_running {
                true => Runs::Claim { claim: qualified_name(tenant), image: image(claim), inherited: true },
                false => Runs::Nothing,
            });
            return facts.mark(names::OWNER_UNKNOWN, None).or(found.map(Step::RecordBoot));
        }
        // Only an Enforced maintenance can have taken such a Server, and it may go on.
        if let Some(doubt) = self.doubt_vacancy() {
            return (!is_in_maintenance).then_some(doubt);
        }
        let found = match runs {
            Runs::Unknown if !is_off => Runs::Stranger,
            Runs::Unknown => Runs::Nothing,
            Runs::Stranger | Runs::Claim { .. } if is_off && !is_in_maintenance => Runs::Nothing,
            _ => return self.obey_discover(),
        };
        Some(Step::RecordBoot(found))
    }

    /// The step for a machine that may belong to a claim, though its Server names none.
    fn doubt_vacancy(&self) -> Option<Step> {
        let facts = self.facts;
        if let Some(claim) = facts.entitled_claimants().first().filter(|_| !facts.runs().is_vacant()) {
            let (name, named) = (qualified_name(&claim.full_ref()), claim.spec.server_name().unwrap_or_default());
            let message = format!(
                "ServerClaim {name} has bound Server {named} or this machine, and this Server cannot return to it; \
                 restore the Server that it had, or see what the claim says"
            );
            return Some(wait(Readiness::stuck("ClaimedElsewhere", message), Some(ASK_AGAIN)));
        }
        let mark = facts.annotation(names::OWNER_UNKNOWN)?;
        if mark == names::UNCHECKED {
            return facts.mark(names::OWNER_UNKNOWN, (*self.power != PowerState::Off).then_some("true"));
        }
        let advice = format!("restore it, or remove the annotation {}", names::OWNER_UNKNOWN);
        let doubt = stuck(
            "OwnerUnknown",
            format!("the machine may belong to a claim or maintenance that is missing; {advice}"),
        );
        Some(self.obey_discover().unwrap_or(doubt))
    }

    fn obey_discover(&self) -> Option<Step> {
        let is_asked = operation::requested(&self.facts.server.metadata) == Some(operation::DISCOVER);
        is_asked.then_some(Step::Obey(Requester::Administrator, Order::Discover))
    }
}
