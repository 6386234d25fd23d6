use davit_sdk::{Conditions, ErrorKind, Object, Resource, Result, Stored, cluster, event, runtime};
use metal_api::{FlowState, READY, Readiness, record::ConditionValues};

use super::{
    Progress,
    deadline::{self, Period},
    drift,
};
use crate::{
    FlowSpec, Status,
    journal::{Journal, Mark, REVISION, WRITTEN},
    maintenance,
    operation::Operation,
    settings::Settings,
    status,
};

/// Reasons of the [`REVISION`] condition.
pub(super) const ACCEPTED: &str = "Accepted";
pub(super) const INHERITED: &str = "Inherited";

/// A flow object during one pass.
pub struct Run<S: FlowSpec> {
    pub(super) object: Stored<Object<S>>,
    /// What the next write will make the status.
    pub status: S::Status,
    pub(crate) settings: Settings,
}

impl<S: FlowSpec> Run<S> {
    pub(super) fn new(object: Stored<Object<S>>) -> Result<Self> {
        Ok(Self { status: status::read(&object), object, settings: runtime::settings()? })
    }

    pub fn spec(&self) -> &S {
        &self.object.spec
    }

    pub fn conditions(&self) -> &Conditions {
        &self.status.flow().conditions
    }

    pub fn journal(&mut self) -> &mut Conditions {
        &mut self.status.flow_mut().conditions
    }

    pub fn has_written(&self) -> bool {
        self.conditions().has(WRITTEN)
    }

    /// Also for taking over a change that is found half made.
    pub fn note_written(&mut self) {
        self.journal().note(WRITTEN, "this attempt has changed the machine, or may have");
    }

    /// Fails, with a record of its own for the cause.
    pub fn refuse(&mut self, mark: Mark, message: &str) -> Progress {
        self.journal().note(mark, message);
        Progress::failed(mark.1, message)
    }

    pub fn refuse_settings(&mut self, objection: &str) -> Progress {
        self.refuse(Mark("SettingsValidationFailed", "SettingsValidationFailed"), objection)
    }

    /// Gives the work that follows the whole of its timeout.
    pub fn restart_deadline(&mut self) {
        let limit = Period::Work.limit(&self.settings);
        deadline::restart(self.journal(), Period::Work, limit, runtime::now());
    }

    pub(super) fn enter_period(&mut self, period: Period) {
        let limit = period.limit(&self.settings);
        deadline::enter(self.journal(), period, limit, runtime::now());
    }

    pub(super) fn note_revision(&mut self, reason: &str) {
        let revision = self.spec().revision();
        self.journal().enter(REVISION, davit_sdk::Truth::True, reason, &revision);
        self.journal().set_value(REVISION, &revision);
    }

    /// Whether the spec asks for something other than the journal speaks of.
    pub(super) fn has_new_goal(&self) -> bool {
        self.conditions().value(REVISION).is_some_and(|revision| revision != self.spec().revision())
    }

    /// Forgets the attempt. Its maintenance stays, for the next one to use.
    pub(super) fn start_over(&mut self) {
        let is_same_goal = !self.has_new_goal();
        let former = std::mem::take(&mut self.status);
        if is_same_goal {
            drift::carry_over(&former.flow().conditions, self.journal());
        }
        self.status.flow_mut().state = FlowState::Pending;
        self.note_revision(ACCEPTED);
    }

    /// Conditional on the object being as this pass has seen it.
    pub(super) fn save(&mut self) -> Result<()> {
        status::write(&mut self.object, &self.status)?;
        self.status = status::read(&self.object);
        Ok(())
    }

    /// For what has happened whatever else has changed. Only this plugin writes the status.
    pub(super) fn save_regardless(&mut self) -> Result<()> {
        match self.save() {
            Err(conflict) if conflict.kind == ErrorKind::Conflict => self.overwrite().and(Err(conflict)),
            other => other,
        }
    }

    /// Writes the status over the live object, which may hold a write whose reply was lost.
    pub(super) fn overwrite(&mut self) -> Result<()> {
        let live = cluster::get::<Object<S>>(None, self.object.name())?;
        let mut live = live.filter(|live| live.metadata.uid == self.object.metadata.uid);
        live.iter_mut().try_for_each(|live| status::write(live, &self.status))
    }

    pub(super) fn show(&mut self, readiness: &Readiness) -> Result<()> {
        let generation = self.object.metadata.generation;
        let ready = readiness.to_condition();
        let is_news = self.conditions().get(READY).is_none_or(|old| old.reason != ready.reason);
        readiness.record(self.journal(), generation);
        self.status.flow_mut().observed_generation = generation;
        self.save()?;
        if is_news && readiness.blocker().is_some() {
            event::warn(&*self.object, &ready.reason, &ready.message);
        }
        Ok(())
    }

    /// The status goes first. Should the pass end in between, the operation finds nothing to do.
    pub(super) fn finish_operation(&mut self) -> Result<()> {
        self.save()?;
        self.object.update(|object| Operation::mark_done(&mut object.metadata))
    }

    /// Returns whether the flow's maintenances are gone.
    pub(super) fn release(&mut self) -> Result<bool> {
        if !maintenance::owns_any(&self.object)? && self.spec().maintenances().is_empty() {
            return Ok(true);
        }
        // Or a pass that is stopped here would be followed by one that asks for them again.
        self.save()?;
        maintenance::release(&mut self.object)
    }
}
