//! Carries out the operations that people ask for. A reset is sent at most once.

use davit_sdk::{Condition, Conditions, ErrorKind, Resource, Result, Stored, event, redfish::REFUSED, runtime};
use metal_api::{
    Server, ServerClaim, ServerState,
    cleaning::{Cleaning, Phase},
    installation::Installation,
    names, operation,
    record::{Record, annotate},
    tenancy::{self, Workload},
};

use super::{Reading, Reconciler, booting::ArmedBoot};
use crate::{
    decide::{NextBoot, OperationAction, Requester},
    observe::{self, Source},
    power_budget::BudgetUsage,
    story,
};

/// The reason and the message of an Event.
type Warning = (&'static str, String);

/// The type of the condition that is written before a reset is sent, and removed once its request is marked done.
fn reset_condition(requester: Requester) -> &'static str {
    match requester {
        Requester::Administrator => "ResetSent",
        Requester::Tenant => "ClaimResetSent",
    }
}

/// Removes a reset condition whose request is gone, since it would make the next reset look already sent.
pub fn remove_stale_reset_conditions(server: &Server, conditions: &mut Conditions) -> Result<()> {
    if operation::requested(&server.metadata).is_none() {
        conditions.remove(reset_condition(Requester::Administrator));
    }
    if conditions.get(reset_condition(Requester::Tenant)).is_some() {
        let claim = Source::Cache.get::<ServerClaim>(tenancy::tenant(server))?;
        if claim.is_none_or(|claim| operation::requested(&claim.metadata).is_none()) {
            conditions.remove(reset_condition(Requester::Tenant));
        }
    }
    Ok(())
}

impl Reconciler<'_> {
    pub(super) fn run_operation(&mut self, requester: Requester, action: OperationAction) -> Result<()> {
        let mut claim = if requester == Requester::Tenant { Some(self.requesting_claim()?) } else { None };
        let has_token = operation::has_token(claim.as_ref().map_or(&self.draft.metadata, |claim| &claim.metadata));
        let usage = BudgetUsage::current(&self.draft, runtime::now()).after_operation(has_token);
        let (mut warning, mut booted) = (None, None);
        match &action {
            OperationAction::Reset { reset_type, boot_into } => {
                match self.reset(requester, reset_type, boot_into.clone())? {
                    Ok(armed) => booted = armed,
                    Err(unconfirmed) => warning = Some(unconfirmed),
                }
            }
            OperationAction::Decline { reason, message } => warning = Some((*reason, message.clone())),
            OperationAction::SkipCleaning => {
                warning = Some(("CleaningSkipped", "the machine is handed out without being cleaned".into()));
            }
            _ => {}
        }
        let reinstalls = action == OperationAction::Reimage && self.settings.boot_url.is_some();
        match (&warning, &claim) {
            (Some((reason, message)), Some(claim)) => event::warn(&**claim, reason, message),
            (Some((reason, message)), None) => event::warn(&*self.server, reason, message),
            (None, _) => {}
        }
        // A reset has happened by now. Any other operation consists in the write that follows.
        let mut sentence = story::operation(requester, &action).filter(|_| warning.is_none());
        story::tell(&self.server, sentence.take_if(|_| matches!(action, OperationAction::Reset { .. })));
        self.edit(|server| {
            booted.into_iter().for_each(|armed| armed.record(server));
            // With the workload `Nothing` on record, later steps are free to shut the machine down and boot it afresh.
            if matches!(action, OperationAction::Restart | OperationAction::Reimage | OperationAction::Discover) {
                tenancy::record_boot(server, Workload::Nothing);
            }
            if let Some(tenant) = tenancy::tenant(server).filter(|_| reinstalls) {
                Installation::allowed(server, tenant).store(&mut server.metadata);
            }
            if let OperationAction::Clean(mode) = action {
                Cleaning::new(server, mode, Phase::Due { is_asked_for: true }).store(&mut server.metadata);
            }
            let metadata = &mut server.metadata;
            match action {
                OperationAction::Reset { .. }
                | OperationAction::Restart
                | OperationAction::Reimage
                | OperationAction::Clean(_) => usage.store(metadata),
                OperationAction::SkipCleaning => annotate(metadata, Cleaning::ANNOTATION, None),
                OperationAction::Refill => annotate(metadata, BudgetUsage::ANNOTATION, None),
                OperationAction::Discover => {
                    annotate(metadata, names::OWNER_UNKNOWN, None);
                    let is_discovered = server.status.state == ServerState::Available;
                    annotate(metadata, names::DISCOVERY_DUE, is_discovered.then_some("true"));
                }
                OperationAction::Decline { .. } => {}
            }
            if requester == Requester::Administrator {
                operation::mark_done(metadata);
            }
        })?;
        story::tell(&self.server, sentence);
        // The claim makes its boot configuration again, and the image's tag is then resolved anew.
        if reinstalls {
            observe::served_configuration(&self.draft)?.iter().try_for_each(Stored::delete)?;
        }
        claim.iter_mut().try_for_each(|claim| claim.update(|claim| operation::mark_done(&mut claim.metadata)))?;
        self.draft.status.conditions.remove(reset_condition(requester));
        self.save_status()?;
        // A parked Server drops an operation before its machine is read.
        if self.reading.is_some() { self.read_again() } else { Ok(()) }
    }

    /// Reads the claim live. Fails with a conflict if it differs from the cached copy on which the step was decided.
    fn requesting_claim(&self) -> Result<Stored<ServerClaim>> {
        let [cached, live] =
            [Source::Cache, Source::Live].map(|it| it.get::<ServerClaim>(tenancy::tenant(&self.draft)));
        let (version, live) = (cached?.and_then(|claim| claim.metadata().resource_version.clone()), live?);
        live.filter(|live| live.metadata.resource_version == version)
            .ok_or_else(|| ErrorKind::Conflict.because("the claim has changed"))
    }

    /// Sends a reset, and returns the boot that it has started, or a warning if it was refused or its outcome is unknown.
    /// An error means that the reset was certainly not sent, and can be tried again.
    fn reset(
        &mut self,
        requester: Requester,
        reset_type: &str,
        boot_into: Option<NextBoot>,
    ) -> Result<Result<Option<ArmedBoot>, Warning>> {
        let uncertain = |cause: &str| {
            let message = format!("the reset {reset_type:?} may not have happened, and is not repeated: {cause}");
            Ok(Err(("OperationUncertain", message)))
        };
        if self.draft.status.conditions.get(reset_condition(requester)).is_some() {
            return uncertain("the reconcile that sent it was interrupted");
        }
        let underway = || ErrorKind::Unreachable.because("the BMC is changing its virtual drive").with_reason("Busy");
        let armed = boot_into.map(|next| self.arm(next)?.ok_or_else(underway)).transpose()?;
        self.draft.status.conditions.set(Condition::new(
            reset_condition(requester),
            true,
            "Requested",
            reset_type,
            runtime::now(),
        ));
        self.save_status()?;
        let Reading { machine, system, .. } = self.reading();
        match machine.reset(system, &[reset_type]) {
            Ok(()) => Ok(Ok(armed)),
            Err(error) if matches!(error.kind, ErrorKind::Invalid | ErrorKind::NotFound) => {
                Ok(Err(("UnsupportedOperation", error.message)))
            }
            // A BMC that answers with a server error may have acted all the same.
            Err(error) if error.kind == ErrorKind::OutcomeUnknown || error.reason == REFUSED => {
                uncertain(&error.message)
            }
            Err(unsent) => {
                self.draft.status.conditions.remove(reset_condition(requester));
                self.save_status().and(Err(unsent))
            }
        }
    }
}
