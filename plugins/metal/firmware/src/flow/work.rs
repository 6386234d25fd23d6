//! From Pending through maintenance to finished, and back on drift.

use std::time::Duration;

use davit_sdk::{Resource, Result, Spec, Truth, event, runtime, stable_hash};
use metal_api::{MaintenancePolicy, Readiness, hold::Ticket};
use metal_machine::{LONG_LIVED, problem};

use super::{
    Flow, Job, Milestone, Progress, SiteOf,
    deadline::Period,
    decide::Goal,
    governor,
    pass::{Pass, Pause, await_acknowledgement, await_rollout},
    run::ACCEPTED,
};
use crate::{
    FlowSpec, Stage, Status, Target,
    journal::{Journal, Mark},
    maintenance,
};

/// True since the flow has had only some of its Servers, and False since it gave those back.
const PARTIAL: Mark = Mark("MaintenancePartial", "SomeGranted");
const PARTIAL_PATIENCE: Duration = Duration::from_secs(600);

impl<F: Flow> Pass<F> {
    pub fn work(&mut self) -> Result<Option<Pause>> {
        if let Some(pause) = self.defer_to_governor()? {
            return Ok(Some(pause));
        }
        let site = self.site()?;
        let progress = match self.prepare(&site)? {
            Progress::Advanced => self.work_in_maintenance(&site)?,
            other => other,
        };
        match progress {
            Progress::Waiting(readiness) => return Ok(Some(Pause::Wait(readiness))),
            Progress::Held(readiness) => return Ok(Some(Pause::Hold(readiness, None))),
            Progress::Advanced => {}
            Progress::Failed(why) => self.fail(&why),
            Progress::Outdated => {
                self.run.start_over();
                self.run.release()?;
            }
            Progress::Finished => {
                let flow = self.run.status.flow_mut();
                (flow.state, flow.failed_attempts) = (F::Spec::FINISHED, 0);
                F::record(&mut self.run.status, Milestone::Finished);
            }
        }
        Ok(None)
    }

    fn defer_to_governor(&mut self) -> Result<Option<Pause>> {
        let Some(target) = self.target.as_mut().filter(|_| F::GOVERNS) else { return Ok(None) };
        let Some(pause) = governor::claim::<F>(&self.run.object, target)? else { return Ok(None) };
        if self.run.status.stage() == Stage::Running {
            self.run.start_over();
            runtime::wake(&self.run.object.key());
        }
        self.run.release()?;
        Ok(Some(pause))
    }

    /// Has the kind assess the machine, for as long as the flow has asked for nothing.
    fn prepare(&mut self, site: &SiteOf<F>) -> Result<Progress> {
        let run = &mut self.run;
        if let (MaintenancePolicy::Other(policy), false) =
            (&run.spec().terms().server_maintenance_policy, run.has_written())
        {
            let message = format!("serverMaintenancePolicy is {policy:?}; write OwnerApproval or Enforced");
            return Err(problem("InvalidPolicy", message));
        }
        let has_asked =
            run.has_written() || !maintenance::existing(&run.object, &run.settings.manager_namespace)?.is_empty();
        if run.status.stage() == Stage::Running && has_asked {
            return Ok(Progress::Advanced);
        }
        run.enter_period(Period::Start);
        let progress = F::assess(run, site)?;
        match progress {
            Progress::Advanced => {
                site.target.check_reach(&site.target.servers()?, &metal_machine::systems(&site.bmc, LONG_LIVED)?)?;
                run.status.flow_mut().state = F::Spec::RUNNING;
                run.save()?;
            }
            // What it waits for may be another flow, which needs the machine.
            Progress::Waiting(_) => drop(run.release()?),
            _ => {}
        }
        Ok(progress)
    }

    fn work_in_maintenance(&mut self, site: &SiteOf<F>) -> Result<Progress> {
        if self.is_standing_back() {
            self.run.release()?;
            return Ok(Progress::waiting_for(
                "Maintenance",
                "it got only some of its Servers, and has given them back",
            ));
        }
        let run = &mut self.run;
        let work = (!run.has_new_goal()).then(|| maintenance::describe_work(run.spec()));
        let holds = maintenance::request(
            &mut run.object,
            site.target.servers()?,
            work.as_deref(),
            &run.settings.manager_namespace,
        )?;
        F::record(&mut run.status, Milestone::MaintenanceRequested);
        self.note_partial_grant(&holds);
        if let Some(lacking) = holds.iter().find(|hold| !hold.is_granted()) {
            self.run.enter_period(Period::Start);
            return Ok(if self.is_standing_back() {
                Progress::Advanced
            } else {
                Progress::awaiting(lacking.await_grant())
            });
        }
        self.run.enter_period(Period::Work);
        F::work(&mut Job::new(&mut self.run, site, holds))
    }

    /// Two flows that each have a part of a multi-node BMC would wait for each other for ever.
    /// Waiting for an owner is no such case, and giving back would cost the others' approval.
    fn note_partial_grant(&mut self, holds: &[Ticket]) {
        let is_partial = holds.iter().any(Ticket::is_granted)
            && holds.iter().any(|hold| !hold.is_granted())
            && !holds.iter().any(Ticket::awaits_approval)
            && !self.run.has_written();
        let journal = self.run.journal();
        if !is_partial {
            return journal.remove(PARTIAL.0);
        }
        journal.note(PARTIAL, "it has only some of its Servers");
        if !journal.is_recent(PARTIAL, PARTIAL_PATIENCE) {
            journal.note_not(PARTIAL.because("GivenBack"), "it has given its Servers back for a while");
        }
    }

    /// For a time of its own, so that rivals do not come back together.
    fn is_standing_back(&self) -> bool {
        let pause = Duration::from_secs(60 + stable_hash(&self.run.object.key().to_string()) % 120);
        let journal = self.run.conditions();
        journal.truth(PARTIAL) == Some(Truth::False) && journal.is_recent(PARTIAL, pause)
    }

    /// Whatever makes one machine drift or fail may well do so to the whole fleet.
    pub fn is_paced(&self) -> bool {
        let kind = F::Spec::KIND;
        self.run
            .object
            .metadata
            .controller()
            .is_some_and(|owner| owner.api_version == kind.api_version && owner.kind == format!("{}Set", kind.kind))
    }

    pub fn watch_for_drift(&mut self) -> Result<Option<Pause>> {
        if maintenance::owns_any(&self.run.object)? {
            F::record(&mut self.run.status, Milestone::MaintenanceDeleted);
        }
        if !self.run.release()? {
            return Ok(Some(Pause::Rest(maintenance::await_release(&self.run.object)?, None)));
        }
        if let Some(pause) = self.defer_to_governor()? {
            return Ok(Some(pause));
        }
        let look_again = Some(self.run.settings.firmware_drift_interval);
        Ok(match (F::difference(self.run.spec(), &self.site()?)?, self.observe().goal) {
            (None, _) => {
                self.run.note_revision(ACCEPTED);
                let readiness = Readiness::ready(F::Spec::FINISHED.as_str(), "the machine is as the spec asks");
                Some(Pause::Rest(readiness, look_again))
            }
            (Some(difference), Goal::Inherited) => Some(await_acknowledgement(&difference, look_again)),
            (Some(difference), _) if self.is_paced() => Some(await_rollout(&difference, look_again)),
            (Some(difference), _) => {
                self.repair();
                self.run.save()?;
                event::warn(&*self.run.object, "Drifted", &difference);
                None
            }
        })
    }
}
