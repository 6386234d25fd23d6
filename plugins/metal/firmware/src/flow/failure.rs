//! Fails a flow, and handles what follows: releasing its maintenance, a retry or its deletion.

use std::time::Duration;

use davit_sdk::{Condition, Result, Truth, runtime};
use metal_api::{FlowState, Readiness, names};

use super::{
    Flow, Milestone,
    decide::Goal,
    drift,
    pass::{Pass, Requeue, await_rollout},
};
use crate::{
    FlowSpec, Stage, Status,
    journal::{ABANDONED, FAILURE, Journal, RETRIED, RETRIED_IN_MAINTENANCE, steps::DUPLICATE_KEYS},
    maintenance,
    operation::Operation,
};

const ABORTED: &str = "Aborted";
const RETRY_DELAY: Duration = Duration::from_secs(60);

pub(crate) const INVALID_SETTINGS: &str = "SettingsValidationFailed";
pub(crate) const WRONG_VERSION: &str = "WrongVersion";
pub(crate) const WRONG_MODEL: &str = "WrongModel";
pub(crate) const DIGEST_MISMATCH: &str = "DigestMismatch";
pub(crate) const INVALID_RELEASES: &str = "InvalidReleases";
/// The reasons of failures that lie in the spec, so that an edit helps and a retry does not.
const FAULTS_OF_THE_SPEC: [&str; 6] =
    [INVALID_RELEASES, INVALID_SETTINGS, DUPLICATE_KEYS.1, WRONG_VERSION, WRONG_MODEL, DIGEST_MISMATCH];

impl<F: Flow> Pass<F> {
    /// Marks the flow Failed. If the machine was changed it stays in maintenance, because its state is unknown.
    pub fn fail(&mut self, why: &Readiness) {
        let is_untouched = !self.scope.conditions().shows_changes();
        let flow = self.scope.status.flow_mut();
        flow.state = FlowState::Failed;
        flow.failed_attempts += 1;
        flow.conditions.restart(Condition { r#type: FAILURE.into(), status: Truth::True, ..why.to_condition() });
        if is_untouched {
            flow.conditions.set_status(
                ABANDONED,
                Truth::True,
                "NothingWritten",
                "this attempt has not changed the machine",
            );
        }
        F::record(&mut self.scope.status, Milestone::Failed);
    }

    pub fn abort(&mut self) -> Result<()> {
        if self.scope.status.stage() != Stage::Failed {
            self.fail(&Readiness::stuck(ABORTED, "a user aborted the flow"));
        }
        self.scope.journal().set_status(
            ABANDONED,
            Truth::True,
            ABORTED,
            "a user aborted the flow, which ends its maintenance",
        );
        self.scope.finish_operation()
    }

    pub fn handle_failure(&mut self) -> Result<Option<Requeue>> {
        // Saving reads `failedAttempts` back. If the CRD prunes that field, the unsaved count would allow endless
        // retries.
        self.scope.save()?;
        maintenance::clear_power_requests(&self.scope.object, &self.scope.settings.manager_namespace)?;
        let facts = self.observe();
        let failure = self.scope.conditions().get(FAILURE).cloned();
        let (reason, cause) = failure.as_ref().map_or(("Failed", "see the conditions"), |it| (&it.reason, &it.message));
        // The cause may quote a whole sentence of the BMC, and advice follows it.
        let cause = cause.trim_end_matches('.');
        let is_asked_to_retry = facts.operation == Some(Operation::Retry);
        let ends_maintenance =
            facts.is_deleting || !facts.has_target || self.scope.conditions().get(ABANDONED).is_some();
        let needs_edit = FAULTS_OF_THE_SPEC.contains(&reason);
        let is_mended = needs_edit && facts.goal == Goal::Changed;
        let retries = is_mended || (!needs_edit && self.may_retry_by_policy(facts.goal));

        if (is_asked_to_retry || ends_maintenance || retries) && self.may_be_flashing() {
            let message = format!("{cause}; the machine may still be flashing, and is left alone until that ends");
            let poll = self.scope.settings.firmware_polling_interval;
            return Ok(Some(Requeue::WithoutDeadline(Readiness::waiting_for("Flash", message), Some(poll))));
        }
        if facts.is_deleting {
            return self.finalize().map(Some);
        }
        if is_asked_to_retry {
            drift::reset_budget(self.scope.journal());
            self.retry(0, self.scope.object.metadata.annotation(names::OPERATION).map(str::to_owned));
            return self.scope.finish_operation().map(|()| None);
        }
        if ends_maintenance {
            self.scope.release()?;
        }
        if !retries {
            let abort_hint = if ends_maintenance { "" } else { ", or abort to end its maintenance" };
            let message = match (needs_edit, self.is_owned_by_set()) {
                (true, true) => format!("{cause}; correct the Set's template{abort_hint}"),
                (true, false) => format!("{cause}; correct the spec, which starts the flow again{abort_hint}"),
                (false, _) => format!("{cause}; set the annotation {} to retry{abort_hint}", names::OPERATION),
            };
            return Ok(Some(Requeue::WithoutDeadline(Readiness::stuck(reason, message), None)));
        }
        let wait =
            failure.as_ref().and_then(|it| runtime::remaining(it.last_transition_time, RETRY_DELAY, runtime::now()));
        if wait.is_some() && !is_mended {
            return Ok(Some(Requeue::WithoutDeadline(Readiness::waiting_for("Retry", cause), wait)));
        }
        if self.is_owned_by_set() {
            return Ok(Some(await_rollout(cause, None)));
        }
        self.retry_by_policy();
        Ok(None)
    }

    /// Retries the flow, and counts the attempt against its retry policy.
    pub fn retry_by_policy(&mut self) {
        let request = self.scope.conditions().get(RETRIED.0).map(|retried| retried.message.clone());
        self.retry(
            if self.observe().goal == Goal::Changed { 0 } else { self.scope.status.flow().failed_attempts },
            request,
        );
    }

    fn may_be_flashing(&mut self) -> bool {
        let connection = self.connection();
        F::may_be_flashing(&mut self.scope, connection.as_ref().map_err(Clone::clone))
    }

    /// Whether the retry policy allows another attempt. It never does after an abort or while a change is half made,
    /// because those need a person's judgement.
    fn may_retry_by_policy(&self, goal: Goal) -> bool {
        let scope = &self.scope;
        let own_limit = scope.spec().terms().retry_policy.as_ref().and_then(|policy| policy.max_attempts);
        let limit = own_limit.map_or(scope.settings.default_failed_auto_retry_count, i64::from);
        let failures = if goal == Goal::Changed { 1 } else { i64::from(scope.status.flow().failed_attempts) };
        let is_aborted = scope.conditions().get(ABANDONED).is_some_and(|abandoned| abandoned.reason == ABORTED);
        let is_spent =
            goal != Goal::Changed && scope.conditions().get(FAILURE).is_some_and(|it| it.reason == drift::BUDGET_SPENT);
        (1..=limit).contains(&failures) && !is_aborted && !is_spent && !F::is_committed(&scope.status)
    }

    /// `request` is the operation that last asked for a retry. As in metal-operator it becomes the condition's message, by
    /// which a Set knows the children that its `retry-child` has reached.
    fn retry(&mut self, failed_attempts: i32, request: Option<String>) {
        let keeps_maintenance = self.scope.conditions().get(ABANDONED).is_none();
        self.scope.start_over();
        self.scope.status.flow_mut().failed_attempts = failed_attempts;
        let retried = if keeps_maintenance { RETRIED_IN_MAINTENANCE } else { RETRIED };
        self.scope.journal().set_true(retried, request.as_deref().unwrap_or("the attempt before this one failed"));
    }
}
