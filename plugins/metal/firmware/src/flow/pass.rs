//! One pass over a flow: observe, ask `decide`, act, and repeat until there is a reason to pause.

use std::time::Duration;

use davit_sdk::{Error, ErrorKind, Next, Object, Resource, Result, Stored, cache, event, runtime};
use metal_api::{Blocker, Readiness, names};
use metal_machine::problem;

use super::{
    Flow, Milestone, Run, SiteOf,
    deadline::{self, Period},
    decide::{self, Facts, Goal, Step},
    governor,
    run::{ACCEPTED, INHERITED},
};
use crate::{FlowSpec, Site, Stage, Status, Target, journal::REVISION, maintenance, operation::Operation};

/// A pass that takes more goes on in the next, so that it stays within the host's limits.
const MAX_STEPS: usize = 32;
/// A long wait is looked at less and less often, down to this.
const SLOWEST_POLL: Duration = Duration::from_secs(120);

pub(super) type TargetOf<F> = <<F as Flow>::Spec as FlowSpec>::Target;

pub(super) enum Pause {
    /// Against the deadline.
    Wait(Readiness),
    /// With the deadline's clock stopped, for this long.
    Hold(Readiness, Option<Duration>),
    /// With no deadline: until a change, or for this long.
    Rest(Readiness, Option<Duration>),
    /// Without a write.
    Leave,
}

pub(super) struct Pass<F: Flow> {
    pub run: Run<F::Spec>,
    pub target: Option<Stored<TargetOf<F>>>,
}

pub fn reconcile<F: Flow>(name: &str) -> Result<Next> {
    let Some(mut object) = cache::get::<Object<F::Spec>>(None, name)? else { return Ok(Next::Done) };
    if !object.metadata.is_deleting() && !names::is_ignored(&*object) {
        object.update(|object| object.metadata.add_finalizer(F::Spec::FINALIZER))?;
    }
    if !object.metadata.has_finalizer(F::Spec::FINALIZER) {
        return Ok(Next::Done);
    }
    let target = object.spec.target().map(|name| cache::get(None, name)).transpose()?.flatten();
    let mut pass = Pass::<F> { run: Run::new(object)?, target };
    maintenance::adopt_restored(&pass.run.object)?;
    if pass.run.conditions().get(REVISION).is_none() {
        pass.meet()?;
    }
    for _ in 0..MAX_STEPS {
        let step = decide::next_step(&pass.observe());
        let pause = pass.act(step).or_else(|error| pass.pause_for(error).map(Some))?;
        if let Some(next) = pause.map(|pause| pass.pause(pause)).transpose()?.flatten() {
            return Ok(next);
        }
    }
    pass.run.save().map(|()| Next::After(Duration::ZERO))
}

impl<F: Flow> Pass<F> {
    pub fn site(&self) -> Result<SiteOf<F>> {
        let missing = || match self.run.spec().target() {
            Some(name) => problem("TargetNotFound", format!("{} does not exist", TargetOf::<F>::KIND.named(name))),
            None => problem("NoTarget", format!("the spec names no {}", TargetOf::<F>::KIND.kind)),
        };
        Site::open(self.target.clone().ok_or_else(missing)?, self.run.settings.insecure)
    }

    /// Starts the journal of an object that is new, or that metal-operator has left.
    fn meet(&mut self) -> Result<()> {
        let run = &mut self.run;
        if run.status.stage() == Stage::Pending {
            run.start_over();
            return Ok(());
        }
        if F::shows_writes(&run.status) {
            run.note_written();
            F::inherit(run);
        }
        // Nobody expects it to act if it had all that it needed and sent nothing, or has lost its maintenance.
        let namespace = &run.settings.manager_namespace;
        let was_stuck = match &self.target {
            Some(target) if run.status.stage() == Stage::Running => {
                maintenance::has_lost_any(&run.object, run.has_written(), namespace)?
                    || (!run.has_written() && maintenance::holds_all(&run.object, &target.servers()?, namespace)?)
            }
            _ => false,
        };
        run.note_revision(if was_stuck || run.status.stage() == Stage::Finished { INHERITED } else { ACCEPTED });
        Ok(())
    }

    pub fn observe(&self) -> Facts {
        let run = &self.run;
        let goal = match run.conditions().get(REVISION) {
            _ if run.has_new_goal() => Goal::Changed,
            Some(revision) if revision.reason == INHERITED => Goal::Inherited,
            _ => Goal::Same,
        };
        Facts {
            stage: run.status.stage(),
            goal,
            operation: Operation::requested_of(&run.object.metadata),
            is_ignored: names::is_ignored(&*run.object),
            is_deleting: run.object.metadata.is_deleting(),
            has_target: self.target.is_some(),
            has_written: run.has_written(),
            is_committed: F::is_committed(&run.status),
        }
    }

    fn act(&mut self, step: Step) -> Result<Option<Pause>> {
        match step {
            Step::Ignore => return Ok(Some(Pause::Leave)),
            Step::TendFailure => return self.tend_failure(),
            Step::Finalize => return self.finalize().map(Some),
            Step::AwaitTarget => return self.await_target(),
            Step::Work => return self.work(),
            Step::WatchForDrift => return self.watch_for_drift(),
            Step::AwaitAcknowledgement => {
                let run = &self.run;
                let is_lost =
                    maintenance::has_lost_any(&run.object, run.has_written(), &run.settings.manager_namespace)?;
                let finding =
                    if is_lost { "its maintenance is gone" } else { "it had its maintenance and did not start" };
                return Ok(Some(await_acknowledgement(finding, None)));
            }
            Step::Abort => self.abort()?,
            Step::StartOver => self.run.start_over(),
            Step::Acknowledge => self.acknowledge()?,
            Step::Dismiss(operation) => {
                self.run.finish_operation()?;
                if self.run.status.stage() != Stage::Pending {
                    let message = format!("{} does nothing while {}", operation.as_str(), self.run.status.flow().state);
                    event::warn(&*self.run.object, "OperationIgnored", &message);
                }
            }
        }
        Ok(None)
    }

    /// Lets a difference that was only reported be worked on.
    fn acknowledge(&mut self) -> Result<()> {
        let blocker = Blocker::of(self.run.conditions());
        let is_reported = matches!(blocker, Some(Blocker::Acknowledgement | Blocker::Rollout));
        if is_reported && self.run.status.stage() == Stage::Finished {
            if self.run.has_new_goal() { self.run.start_over() } else { self.repair() }
        } else if blocker == Some(Blocker::Rollout) && self.run.status.stage() == Stage::Failed {
            self.spend_retry();
        } else if self.observe().goal == Goal::Inherited {
            self.run.note_revision(ACCEPTED);
        }
        self.run.finish_operation()
    }

    pub fn finalize(&mut self) -> Result<Pause> {
        maintenance::release(&mut self.run.object)?;
        if let Some(target) = self.target.as_mut().filter(|_| F::GOVERNS) {
            governor::resign(&self.run.object, target)?;
        }
        self.run.object.update(|object| object.metadata.remove_finalizer(F::Spec::FINALIZER))?;
        Ok(Pause::Leave)
    }

    fn await_target(&mut self) -> Result<Option<Pause>> {
        let Err(missing) = self.site() else { return Ok(None) };
        let stage = self.run.status.stage();
        match stage {
            // Starting over would send the image again if the target came back.
            Stage::Running if F::may_be_flashing(&mut self.run, Err(missing.clone())) => {
                self.fail(&Readiness::stuck(&missing.reason, &missing.message));
                return Ok(None);
            }
            Stage::Running => {
                self.run.start_over();
                return Ok(None);
            }
            _ => self.run.release()?,
        };
        Err(missing)
    }

    /// An error is one more thing to wait out, within the same deadline.
    fn pause_for(&self, error: Error) -> Result<Pause> {
        let readiness = Readiness::failed(&error);
        match (error.kind, self.run.status.stage()) {
            (ErrorKind::Conflict | ErrorKind::OutcomeUnknown, _) | (_, Stage::Failed) => Err(error),
            _ if decide::next_step(&self.observe()) == Step::Finalize => Err(error),
            (_, Stage::Finished) => Ok(Pause::Rest(readiness, error.retry_after.max(Some(SLOWEST_POLL)))),
            (ErrorKind::Denied, _) => Ok(Pause::Hold(readiness, error.retry_after)),
            _ => Ok(Pause::Wait(readiness)),
        }
    }

    /// `None` if the deadline has passed, and the flow has failed instead.
    fn pause(&mut self, pause: Pause) -> Result<Option<Next>> {
        let (run, now) = (&mut self.run, runtime::now());
        let poll = run.settings.firmware_polling_interval;
        let (readiness, wait) = match pause {
            Pause::Leave => return Ok(Some(Next::Done)),
            Pause::Rest(readiness, wait) => {
                deadline::clear(run.journal());
                (readiness, wait)
            }
            Pause::Hold(readiness, wait) => {
                deadline::hold(run.journal(), now);
                (readiness, wait.max(Some(poll)))
            }
            Pause::Wait(readiness) => {
                let period = Period::current(run.conditions()).unwrap_or(Period::Start);
                let limit = period.limit(&run.settings);
                run.enter_period(period);
                let used = deadline::resume(run.journal(), period, limit, now);
                if used >= limit {
                    let awaited = readiness.to_condition();
                    F::record(&mut run.status, Milestone::TimedOut(&awaited));
                    let message =
                        format!("gave up after {}s ({}): {}", limit.as_secs(), awaited.reason, awaited.message);
                    self.fail(&Readiness::stuck("TimedOut", message));
                    return Ok(None);
                }
                (readiness, Some((used / 10).min(SLOWEST_POLL).max(poll).min(limit - used)))
            }
        };
        run.show(&readiness)?;
        Ok(Some(wait.map_or(Next::Done, Next::After)))
    }
}

pub(super) fn await_acknowledgement(finding: &str, look_again: Option<Duration>) -> Pause {
    let message = format!(
        "metal-operator left this as it is, but {finding}; to go ahead, annotate it with {}={}",
        names::OPERATION,
        Operation::Acknowledge.as_str()
    );
    Pause::Rest(Readiness::blocked(Blocker::Acknowledgement, message), look_again)
}

pub(super) fn await_rollout(finding: &str, look_again: Option<Duration>) -> Pause {
    Pause::Rest(Readiness::blocked(Blocker::Rollout, format!("{finding}; its Set will give it a turn")), look_again)
}
