//! Carries out the operations that people ask for. A reset is sent at most once.

use davit_sdk::{Condition, Conditions, ErrorKind, Resource, Result, Stored, event, redfish::REFUSED, runtime};
use metal_api::{
    Server, ServerClaim, ServerState, names, operation,
    record::{Record, annotate},
    tenancy::{self, Runs},
};

use super::{Pass, Reading};
use crate::{
    budget::Spent,
    life::{Order, Requester},
    observe::Source,
};

/// The reason and the message of an Event.
type Warning = (&'static str, String);

/// A condition that is written before a reset is sent, and removed once its request is marked done.
fn intent(requester: Requester) -> &'static str {
    match requester {
        Requester::Administrator => "ResetSent",
        Requester::Tenant => "ClaimResetSent",
    }
}

/// An intent that has outlived its request must not swallow the next one.
pub fn forget_finished_intents(server: &Server, conditions: &mut Conditions) -> Result<()> {
    if operation::requested(&server.metadata).is_none() {
        conditions.remove(intent(Requester::Administrator));
    }
    if conditions.get(intent(Requester::Tenant)).is_some() {
        let claim = Source::Cache.get::<ServerClaim>(tenancy::tenant(server))?;
        if claim.is_none_or(|claim| operation::requested(&claim.metadata).is_none()) {
            conditions.remove(intent(Requester::Tenant));
        }
    }
    Ok(())
}

impl Pass<'_> {
    pub(super) fn obey(&mut self, requester: Requester, order: Order) -> Result<()> {
        let mut claim = if requester == Requester::Tenant { Some(self.requesting_claim()?) } else { None };
        let has_token = operation::has_token(claim.as_ref().map_or(&self.draft.metadata, |claim| &claim.metadata));
        let spent = Spent::current(&self.draft, runtime::now()).after_operation(has_token);
        let (mut warning, mut booted) = (None, None);
        match &order {
            Order::Reset { reset_type, boots } => {
                warning = self.reset(requester, reset_type, boots.is_some())?;
                booted = boots.clone().filter(|_| warning.is_none());
            }
            // With nothing of value on record, the machine is booted like one that was just claimed.
            Order::Reimage | Order::Discover => booted = Some(Runs::Nothing),
            Order::Decline { reason, message } => warning = Some((*reason, message.clone())),
            Order::Refill => {}
        }
        match (&warning, &claim) {
            (Some((reason, message)), Some(claim)) => event::warn(&**claim, reason, message),
            (Some((reason, message)), None) => event::warn(&*self.server, reason, message),
            (None, _) => {}
        }
        self.edit(|server| {
            booted.into_iter().for_each(|runs| tenancy::record_boot(server, runs));
            let metadata = &mut server.metadata;
            match order {
                Order::Reset { .. } | Order::Reimage => spent.store(metadata),
                Order::Refill => annotate(metadata, Spent::ANNOTATION, None),
                Order::Discover => {
                    annotate(metadata, names::OWNER_UNKNOWN, None);
                    let is_discovered = server.status.state == ServerState::Available;
                    annotate(metadata, names::DISCOVERY_DUE, is_discovered.then_some("true"));
                }
                Order::Decline { .. } => {}
            }
            if requester == Requester::Administrator {
                operation::mark_done(metadata);
            }
        })?;
        claim.iter_mut().try_for_each(|claim| claim.update(|claim| operation::mark_done(&mut claim.metadata)))?;
        self.draft.status.conditions.remove(intent(requester));
        self.save_status()?;
        self.read_again()
    }

    /// The claim, provided that the cache's copy, on which the step was decided, is current.
    fn requesting_claim(&self) -> Result<Stored<ServerClaim>> {
        let [cached, live] =
            [Source::Cache, Source::Live].map(|it| it.get::<ServerClaim>(tenancy::tenant(&self.draft)));
        let (version, live) = (cached?.and_then(|claim| claim.metadata().resource_version.clone()), live?);
        live.filter(|live| live.metadata.resource_version == version)
            .ok_or_else(|| ErrorKind::Conflict.because("the claim has changed"))
    }

    /// An error means that the reset was certainly not sent, and can be tried again.
    fn reset(&mut self, requester: Requester, reset_type: &str, from_network: bool) -> Result<Option<Warning>> {
        let uncertain = |cause: &str| {
            let message = format!("the reset {reset_type:?} may not have happened, and is not repeated: {cause}");
            Ok(Some(("OperationUncertain", message)))
        };
        if self.draft.status.conditions.get(intent(requester)).is_some() {
            return uncertain("the pass that sent it was interrupted");
        }
        if from_network {
            self.arm()?;
        }
        self.draft.status.conditions.set(Condition::new(
            intent(requester),
            true,
            "Requested",
            reset_type,
            runtime::now(),
        ));
        self.save_status()?;
        let Reading { machine, system, .. } = self.reading();
        match machine.reset(system, &[reset_type]) {
            Ok(()) => Ok(None),
            Err(error) if matches!(error.kind, ErrorKind::Invalid | ErrorKind::NotFound) => {
                Ok(Some(("UnsupportedOperation", error.message)))
            }
            // A BMC that answers with a server error may have acted all the same.
            Err(error) if error.kind == ErrorKind::OutcomeUnknown || error.reason == REFUSED => {
                uncertain(&error.message)
            }
            Err(unsent) => {
                self.draft.status.conditions.remove(intent(requester));
                self.save_status().and(Err(unsent))
            }
        }
    }
}
