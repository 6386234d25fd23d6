//! Failing, and what may follow: a release, a retry or a deletion.

use std::time::Duration;

use davit_sdk::{Condition, Result, Truth, runtime};
use metal_api::{FlowState, Readiness, names};

use super::{
    Flow, Milestone,
    decide::Goal,
    drift,
    pass::{Pass, Pause, await_rollout},
};
use crate::{
    FlowSpec, Stage, Status,
    journal::{ABANDONED, FAILURE, Journal, RETRIED, RETRIED_IN_MAINTENANCE},
    maintenance,
    operation::Operation,
};

const ABORTED: &str = "Aborted";
const RETRY_DELAY: Duration = Duration::from_secs(60);

impl<F: Flow> Pass<F> {
    /// A machine that was changed stays in maintenance, since nobody knows what state it is in.
    pub fn fail(&mut self, why: &Readiness) {
        let is_untouched = !self.run.conditions().shows_changes();
        let flow = self.run.status.flow_mut();
        flow.state = FlowState::Failed;
        flow.failed_attempts += 1;
        flow.conditions.restart(Condition { r#type: FAILURE.into(), status: Truth::True, ..why.to_condition() });
        if is_untouched {
            flow.conditions.enter(ABANDONED, Truth::True, "NothingWritten", "the machine is as it was");
        }
        F::record(&mut self.run.status, Milestone::Failed);
    }

    pub fn abort(&mut self) -> Result<()> {
        if self.run.status.stage() != Stage::Failed {
            self.fail(&Readiness::stuck(ABORTED, "a user aborted the flow"));
        }
        self.run.journal().enter(ABANDONED, Truth::True, ABORTED, "a user has given up on the machine's maintenance");
        self.run.finish_operation()
    }

    pub fn tend_failure(&mut self) -> Result<Option<Pause>> {
        // The count is read back, because a CRD that prunes it would allow retries without end.
        self.run.save()?;
        maintenance::stop_asking(&self.run.object, &self.run.settings.manager_namespace)?;
        let facts = self.observe();
        let failure = self.run.conditions().get(FAILURE).cloned();
        let (reason, cause) = failure.as_ref().map_or(("Failed", "see the conditions"), |it| (&it.reason, &it.message));
        let is_asked_to_retry = facts.operation == Some(Operation::Retry);
        let lets_go = facts.is_deleting || !facts.has_target || self.run.conditions().get(ABANDONED).is_some();
        let retries = self.retries_by_itself(facts.goal);

        if (is_asked_to_retry || lets_go || retries) && self.may_be_flashing() {
            let message = format!("{cause}; the machine may still be flashing, and is left alone until that ends");
            let poll = self.run.settings.firmware_polling_interval;
            return Ok(Some(Pause::Rest(Readiness::waiting_for("Flash", message), Some(poll))));
        }
        if facts.is_deleting {
            return self.finalize().map(Some);
        }
        if is_asked_to_retry {
            drift::refill(self.run.journal());
            self.retry(0);
            return self.run.finish_operation().map(|()| None);
        }
        if lets_go {
            self.run.release()?;
        }
        if !retries {
            let holding = if lets_go { "" } else { ", or abort to end its maintenance" };
            let message = format!("{cause}; set the annotation {} to retry{holding}", names::OPERATION);
            return Ok(Some(Pause::Rest(Readiness::stuck(reason, message), None)));
        }
        let wait =
            failure.as_ref().and_then(|it| runtime::remaining(it.last_transition_time, RETRY_DELAY, runtime::now()));
        if wait.is_some() {
            return Ok(Some(Pause::Rest(Readiness::waiting_for("Retry", cause), wait)));
        }
        if self.is_paced() {
            return Ok(Some(await_rollout(cause, None)));
        }
        self.spend_retry();
        Ok(None)
    }

    /// A retry that counts against the retry policy.
    pub fn spend_retry(&mut self) {
        self.retry(if self.observe().goal == Goal::Changed { 0 } else { self.run.status.flow().failed_attempts });
    }

    fn may_be_flashing(&mut self) -> bool {
        let site = self.site();
        F::may_be_flashing(&mut self.run, site.as_ref().map_err(Clone::clone))
    }

    /// Never after an abort, nor while a change is half made: that takes a person's judgement.
    fn retries_by_itself(&self, goal: Goal) -> bool {
        let run = &self.run;
        let own_limit = run.spec().terms().retry_policy.as_ref().and_then(|policy| policy.max_attempts);
        let limit = own_limit.map_or(run.settings.default_failed_auto_retry_count, i64::from);
        let failures = if goal == Goal::Changed { 1 } else { i64::from(run.status.flow().failed_attempts) };
        let is_aborted = run.conditions().get(ABANDONED).is_some_and(|abandoned| abandoned.reason == ABORTED);
        let is_spent =
            goal != Goal::Changed && run.conditions().get(FAILURE).is_some_and(|it| it.reason == drift::BUDGET_SPENT);
        (1..=limit).contains(&failures) && !is_aborted && !is_spent && !F::is_committed(&run.status)
    }

    fn retry(&mut self, failed_attempts: i32) {
        let is_held = self.run.conditions().get(ABANDONED).is_none();
        self.run.start_over();
        self.run.status.flow_mut().failed_attempts = failed_attempts;
        let retried = if is_held { RETRIED_IN_MAINTENANCE } else { RETRIED };
        self.run.journal().note(retried, "the attempt before this one failed");
    }
}
