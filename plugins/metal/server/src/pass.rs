//! One pass over a Server: observe, ask [`life::next_step`], act, and repeat until there is a reason to wait.

mod bookkeeping;
mod booting;
mod orders;
mod reading;
mod report;

use davit_sdk::{Cause, ErrorKind, Next, Resource, Result, Stored, cache, cluster};
use metal_api::{
    HasConditions, Server,
    record::{Record, annotate},
    tenancy,
};
use metal_machine::problem;

pub use self::reading::Reading;
use crate::{
    life::{self, Step},
    observe::{self, Source},
    settings::Settings,
};

/// More than the longest run of steps that can follow each other without waiting.
const MAX_STEPS: usize = 32;

struct Pass<'a> {
    server: Stored<Server>,
    /// The Server with the status that the next write will give it.
    draft: Server,
    /// `None` until a step calls for the machine.
    reading: Option<Result<Reading>>,
    cause: Cause,
    settings: &'a Settings,
}

pub fn reconcile(name: &str, cause: Cause, settings: &Settings) -> Result<Next> {
    let Some(server) = cache::get::<Server>(None, name)? else { return Ok(Next::Done) };
    let mut pass = Pass { draft: (*server).clone(), server, reading: None, cause, settings };
    pass.run().map_err(|error| Server::report_failure(&mut pass.server, error))
}

impl Pass<'_> {
    fn run(&mut self) -> Result<Next> {
        for _ in 0..MAX_STEPS {
            let step = match self.decide(Source::Cache)? {
                // That ends in a power-off, so the cache's word that the holder is gone is not enough.
                Step::DropHolder(_) => self.decide(Source::Live)?,
                step => step,
            };
            let is_reading_cached = matches!(&self.reading, Some(Ok(reading)) if !reading.is_fresh);
            if is_reading_cached && !matches!(step, Step::Wait(_)) {
                self.read_again()?;
            } else if let Some(next) = self.act(step)? {
                return Ok(next);
            }
        }
        Err(problem("NotSettling", "the pass keeps finding more to do; something may be undoing its writes"))
    }

    fn decide(&self, source: Source) -> Result<Step> {
        Ok(life::next_step(&observe::facts(&self.draft, self.reading.as_ref(), source, self.settings)?))
    }

    /// Returns when to come back, if the step ends the pass.
    fn act(&mut self, step: Step) -> Result<Option<Next>> {
        match step {
            Step::Leave => return Ok(Some(Next::Done)),
            Step::Fail(error) => return Err(error),
            Step::Wait(wait) => return self.wait(&wait).map(Some),
            Step::Finalize => return self.finalize().map(|()| Some(Next::Done)),
            Step::ReadMachine => self.read(),
            Step::Adopt { record, may_be_owned } => self.adopt(&record, may_be_owned),
            Step::Enter(state) => self.enter(state),
            Step::Annotate(name, value) => self.edit(|server| annotate(&mut server.metadata, name, value.as_deref())),
            Step::DropHolder(release) => self.drop_holder(release),
            Step::RecordIdentity(identity) => self.edit(|server| bookkeeping::record_identity(server, &identity)),
            Step::FollowUuid(identity) => self.follow_uuid(&identity),
            Step::AcceptReplacement(identity) => self.accept_replacement(&identity),
            Step::Promote => self.promote(),
            Step::ReturnTo(claim) => self.return_to(claim),
            Step::RecordBoot(runs) => self.edit(|server| tenancy::record_boot(server, runs)),
            Step::Obey(requester, order) => self.obey(requester, order),
            Step::WantPower(power) => self.edit(|server| server.spec.power = power),
            Step::Send { change, boots } => self.send(change, boots),
            Step::Adjust(adjustment) => self.adjust(adjustment),
            Step::BeginDiscovery => self.begin_discovery(),
            Step::LendDiscoveryImage => self.lend_discovery_image(),
            Step::StartAttempt { takes_turns } => self.start_attempt(takes_turns),
            Step::FinishDiscovery => self.finish_discovery(),
            Step::AbandonAttempt { power_off } => self.abandon_attempt(power_off),
            Step::RemoveDiscoveryObjects => self.remove_discovery_objects(),
            Step::ClearBootReference => self.edit(|server| server.spec.boot_configuration_ref = None),
            Step::DropRegistration => self.registrations()?.iter().try_for_each(Stored::delete),
        }
        .map(|()| None)
    }

    /// Writes a change to the metadata or the spec.
    fn edit(&mut self, edit: impl FnOnce(&mut Server)) -> Result<()> {
        self.server.update(edit)?;
        self.draft = Server { status: std::mem::take(&mut self.draft.status), ..(*self.server).clone() };
        Ok(())
    }

    fn store(&mut self, record: &impl Record) -> Result<()> {
        self.edit(|server| record.store(&mut server.metadata))
    }

    fn save_status(&mut self) -> Result<()> {
        self.server.update(|server| server.status = self.draft.status.clone())
    }

    fn live_server(&self) -> Result<Stored<Server>> {
        let live = cluster::get::<Server>(None, self.server.name())?;
        live.filter(|live| live.metadata.uid == self.server.metadata.uid)
            .ok_or_else(|| ErrorKind::Conflict.because("the Server was deleted"))
    }

    /// A BMC cannot refuse a stale request, so make sure that the Server is as this pass has seen it.
    fn confirm_unchanged(&self) -> Result<()> {
        if self.live_server()?.metadata.resource_version != self.server.metadata.resource_version {
            return Err(ErrorKind::Conflict.because("the Server changed before its machine did"));
        }
        Ok(())
    }
}
