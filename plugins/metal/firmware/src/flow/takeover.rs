//! Starts the journal of a flow that is new, or that is being taken over from metal-operator.

use davit_sdk::{Result, event};
use metal_api::names;

use super::{
    Flow,
    pass::Pass,
    scope::{ACCEPTED, INHERITED},
};
use crate::{
    Stage, Status, Target,
    journal::steps::{MAINTENANCE_WAITING, RESET_BEFORE_WORK},
    maintenance,
    operation::Operation,
};

impl<F: Flow> Pass<F> {
    pub fn start_journal(&mut self) -> Result<()> {
        let stage = self.scope.status.stage();
        match stage {
            Stage::Pending => {
                self.scope.start_over();
                return Ok(());
            }
            Stage::Failed => self.inherit_failure()?,
            Stage::Running | Stage::Finished => {}
        }
        if F::shows_writes(&self.scope.status) {
            self.scope.note_written();
        }
        let is_granted = stage == Stage::Running && self.is_granted()?;
        F::inherit(&mut self.scope, is_granted);
        let needs_acknowledgement =
            stage == Stage::Finished || (stage == Stage::Running && self.was_stuck(is_granted)?);
        self.scope.note_revision(if needs_acknowledgement { INHERITED } else { ACCEPTED });
        Ok(())
    }

    fn inherit_failure(&mut self) -> Result<()> {
        let (object, status) = (&mut self.scope.object, self.scope.status.flow_mut());
        // The releases that write `observedGeneration` count retries there, and not failures.
        status.failed_attempts += i32::from(status.observed_generation.is_some());
        // metal-operator v0.2.0 to v0.6.2 ignores this spelling, so it may be months old.
        if object.metadata.annotation(names::OPERATION) == Some(Operation::Retry.as_str()) {
            object.update(|object| Operation::mark_done(&mut object.metadata))?;
            let message =
                "retry was left from metal-operator and is not carried out; if it is still wanted, set it again";
            event::warn(&**object, "OperationIgnored", message);
        }
        Ok(())
    }

    /// Whether metal-operator has lost a maintenance, or had them all and recorded no step. Users do not expect such a
    /// flow to start acting, so it needs their acknowledgement.
    fn was_stuck(&self, is_granted: bool) -> Result<bool> {
        if self.target.is_none() {
            return Ok(false);
        }
        let scope = &self.scope;
        let (flow, namespace) = (&scope.object, &scope.settings.manager_namespace);
        let has_begun = scope.has_written()
            || [RESET_BEFORE_WORK.0, MAINTENANCE_WAITING].iter().any(|it| scope.conditions().get(it).is_some());
        Ok(maintenance::has_lost_any(flow, scope.has_written(), namespace)? || (!has_begun && is_granted))
    }

    fn is_granted(&self) -> Result<bool> {
        let Some(target) = &self.target else { return Ok(false) };
        maintenance::are_all_granted(&self.scope.object, &target.servers()?, &self.scope.settings.manager_namespace)
    }
}
