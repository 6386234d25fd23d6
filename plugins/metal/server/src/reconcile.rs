//! Reconciles one Server: observe, ask [`decide::next_step`], act, and repeat until there is a reason to wait.

mod booting;
mod cleaning;
mod objects;
mod operations;
mod provisioning;
mod reading;
mod status;

use davit_sdk::{Cause, ErrorKind, Next, Resource, Result, Stored, cache, cluster};
use metal_api::{
    HasConditions, Server, hardware,
    record::{Record, annotate},
    tenancy,
};
use metal_machine::persistent_error;

use self::booting::BmcWork;
pub use self::reading::Reading;
use crate::{
    decide::{self, Step},
    observe::{self, Source},
    settings::Settings,
};

/// The limit on steps in one reconcile, which is more than any normal sequence needs.
const MAX_STEPS: usize = 32;

/// The state of one reconcile of one Server.
struct Reconciler<'a> {
    server: Stored<Server>,
    /// The Server as the next writes will make it.
    draft: Server,
    /// Whether the draft's metadata or spec has changes that are not written yet.
    has_notes: bool,
    /// The reading of the machine. `None` until a step needs it.
    reading: Option<Result<Reading>>,
    /// Whether the hardware may have changed unseen, as before a start or while the Server was parked.
    is_inventory_stale: bool,
    /// Whether firmware may have been updated, as in a maintenance.
    is_firmware_stale: bool,
    /// Whether a reading's power has been compared with the status.
    has_compared_power: bool,
    settings: &'a Settings,
}

pub fn server(name: &str, cause: Cause, settings: &Settings) -> Result<Next> {
    let Some(server) = cache::get::<Server>(None, name)? else { return Ok(Next::Done) };
    let mut reconciler = Reconciler {
        draft: (*server).clone(),
        is_firmware_stale: cause == Cause::Start && server.status.firmware.is_empty(),
        server,
        has_notes: false,
        reading: None,
        has_compared_power: false,
        is_inventory_stale: cause == Cause::Start,
        settings,
    };
    reconciler.run().map_err(|error| Server::report_failure(&mut reconciler.server, error))
}

impl Reconciler<'_> {
    fn run(&mut self) -> Result<Next> {
        for _ in 0..MAX_STEPS {
            let step = match self.decide(Source::Cache)? {
                // Dropping a holder leads to a power-off, so confirm with a live read that the holder is gone.
                Step::DropHolder(_) => self.decide(Source::Live)?,
                step => step,
            };
            let is_reading_cached = matches!(&self.reading, Some(Ok(reading)) if !reading.is_fresh);
            if is_reading_cached && !matches!(step, Step::Wait(_)) {
                self.read_again()?;
                continue;
            }
            // Any other step is decided again after the write, which others must be able to see before it is taken.
            if self.has_notes && !step.is_note() {
                self.edit(|_| {})?;
                continue;
            }
            self.tell_of_found_power();
            if let Some(next) = self.act(step)? {
                return Ok(next);
            }
        }
        Err(persistent_error(
            "NotSettling",
            "the reconcile keeps finding more to do; something may be undoing its writes",
        ))
    }

    fn decide(&self, source: Source) -> Result<Step> {
        Ok(decide::next_step(&observe::facts(&self.draft, self.reading.as_ref(), source, self.settings)?))
    }

    /// Carries out a step. Returns when to requeue, if the step ends the reconcile.
    fn act(&mut self, step: Step) -> Result<Option<Next>> {
        match step {
            Step::Skip => return Ok(Some(Next::Done)),
            Step::Fail(error) => return Err(error),
            Step::Wait(wait) => return self.wait(&wait).map(Some),
            Step::Finalize => return self.finalize().map(|()| Some(Next::Done)),
            Step::ReadMachine => self.read(),
            Step::Adopt { record, may_be_owned, drops_operation } => self.adopt(&record, may_be_owned, drops_operation),
            Step::Park => self.set_parked(true),
            Step::Unpark => self.set_parked(false),
            Step::EndInheritedMaintenance => self.end_inherited_maintenance(),
            Step::Enter(state) => self.enter(state),
            Step::Annotate(name, value) => self.note(|server| annotate(&mut server.metadata, name, value.as_deref())),
            Step::DropHolder(release) => self.drop_holder(release),
            Step::RecordIdentity(identity) => self.note(|server| objects::record_identity(server, &identity)),
            Step::FollowUuid(identity) => self.follow_uuid(&identity),
            Step::AcceptReplacement(identity) => self.accept_replacement(&identity),
            Step::ClearDuplicateMark => self.clear_duplicate_mark(),
            Step::ReturnToClaim(claim) => self.return_to_claim(claim),
            Step::RecordBoot(workload) => self.note(|server| tenancy::record_boot(server, workload)),
            Step::RunOperation(requester, action) => self.run_operation(requester, action),
            Step::SetSpecPower(power) => self.note(|server| server.spec.power = power),
            Step::SendPower { change, boot_into: None } => self.send_power(change),
            Step::SendPower { change, boot_into: Some(next) } => match self.prepare_boot(next)? {
                BmcWork::Done => self.send_power(change),
                BmcWork::Underway => return self.await_bmc(),
            },
            Step::EjectMedium => match self.eject_medium()? {
                BmcWork::Done => Ok(()),
                BmcWork::Underway => return self.await_bmc(),
            },
            Step::FinishInstall(image) => self.finish_install(&image),
            Step::RecordCleaning(record) => self.store(&record),
            Step::BeginCleaning(mode) => self.begin_cleaning(mode),
            Step::FinishCleaning(mode, disks) => self.finish_cleaning(mode, disks),
            Step::Adjust(adjustment) => self.adjust(adjustment),
            Step::BeginDiscovery => self.begin_discovery(),
            Step::ProvideDiscoveryImage => self.provide_discovery_image(),
            Step::StartAttempt { takes_turns } => self.start_attempt(takes_turns),
            Step::FinishDiscovery => self.finish_discovery(),
            Step::AbandonAttempt { power_off } => self.abandon_attempt(power_off),
            Step::RemoveDiscoveryObjects => self.remove_discovery_objects(),
            Step::ClearBootReference => self.edit(|server| server.spec.boot_configuration_ref = None),
            Step::DropRegistration => self.registrations()?.iter().try_for_each(Stored::delete),
        }
        .map(|()| None)
    }

    /// Makes a change to the metadata or the spec that is written together with those that follow it at once.
    fn note(&mut self, edit: impl FnOnce(&mut Server)) -> Result<()> {
        edit(&mut self.draft);
        self.has_notes = true;
        Ok(())
    }

    /// Writes a change to the metadata or the spec. The hardware's labels go with it, to save a write of their own.
    fn edit(&mut self, edit: impl FnOnce(&mut Server)) -> Result<()> {
        self.has_notes = false;
        self.server.update(|server| {
            (server.metadata.annotations, server.spec) =
                (self.draft.metadata.annotations.clone(), self.draft.spec.clone());
            edit(server);
            hardware::write_labels(&self.draft.status, &mut server.metadata.labels);
        })?;
        self.draft = Server { status: std::mem::take(&mut self.draft.status), ..(*self.server).clone() };
        Ok(())
    }

    /// Writes the hardware's labels alone. A Policy that holds this write must not make the Server unready.
    fn save_labels(&mut self) -> Result<()> {
        self.edit(|_| {}).or_else(|error| if error.kind == ErrorKind::Denied { Ok(()) } else { Err(error) })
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

    /// Fails if the Server has changed since this reconcile read it, because a BMC cannot refuse a stale request.
    fn confirm_unchanged(&self) -> Result<()> {
        if self.live_server()?.metadata.resource_version != self.server.metadata.resource_version {
            return Err(ErrorKind::Conflict.because("the Server changed before the power command was sent"));
        }
        Ok(())
    }
}
