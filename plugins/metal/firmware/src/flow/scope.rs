//! Keeps a flow object and its unsaved status during one reconcile.

use davit_sdk::{
    Conditions, ErrorKind, Metadata, Object, ObjectRef, Resource, Result, Stored, cluster, event, runtime,
};
use metal_api::{FlowState, READY, Readiness, record::ConditionValues};
use serde_json::Value;

use super::{
    Progress,
    deadline::{self, Period},
    drift,
    failure::INVALID_SETTINGS,
    story,
};
use crate::{
    FlowSpec, Status,
    journal::{ConditionName, FORMER_TASK, Journal, REVISION, TASK_DEFERRED, WRITTEN},
    maintenance,
    operation::Operation,
    settings::Settings,
    status,
};

/// Reasons of the [`REVISION`] condition.
pub(super) const ACCEPTED: &str = "Accepted";
pub(super) const INHERITED: &str = "Inherited";

/// The indexed field in which [`Scope::follow`] keeps names. An index can follow only fields, and conditions are the
/// only list that every release's status has.
pub const FOLLOWED: &str = "/status/conditions/*/message";

/// A flow object, its unsaved status and the plugin's settings, for the length of one reconcile.
pub struct Scope<S: FlowSpec> {
    pub(super) object: Stored<Object<S>>,
    /// The status that the next save will write.
    pub status: S::Status,
    pub(crate) settings: Settings,
}

impl<S: FlowSpec> Scope<S> {
    pub(super) fn new(object: Stored<Object<S>>) -> Result<Self> {
        Ok(Self { status: status::read(&object), object, settings: runtime::settings()? })
    }

    pub fn spec(&self) -> &S {
        &self.object.spec
    }

    pub fn name(&self) -> &str {
        self.object.name()
    }

    pub fn metadata(&self) -> &Metadata {
        &self.object.metadata
    }

    /// The whole flow object.
    pub fn to_json(&self) -> Result<Value> {
        self.object.to_json()
    }

    pub fn source_namespace(&self) -> &str {
        &self.settings.firmware_source_namespace
    }

    /// Has a change to this object wake the flow. Each `slot` follows one object.
    pub fn follow(&mut self, slot: usize, source: &ObjectRef) {
        self.journal().set_status(&format!("Source-{slot}"), davit_sdk::Truth::True, &source.kind.kind, &source.name);
    }

    /// Refills the budget of repairs, for a difference that comes from a new input and not from the machine.
    pub fn excuse_drift(&mut self) {
        drift::reset_budget(self.journal());
    }

    pub fn conditions(&self) -> &Conditions {
        &self.status.flow().conditions
    }

    pub fn journal(&mut self) -> &mut Conditions {
        &mut self.status.flow_mut().conditions
    }

    pub fn has_written(&self) -> bool {
        self.conditions().is_true(WRITTEN)
    }

    /// Records that this attempt has changed the machine, or is taking over a change that it found half made.
    pub fn note_written(&mut self) {
        self.journal().set_true(WRITTEN, "this attempt has changed the machine, or may have");
    }

    /// Returns a failure, and records its cause in a condition of its own.
    pub fn refuse(&mut self, condition: ConditionName, message: &str) -> Progress {
        self.journal().set_true(condition, message);
        Progress::failed(condition.1, message)
    }

    pub fn refuse_settings(&mut self, objection: &str) -> Progress {
        self.refuse(ConditionName(INVALID_SETTINGS, INVALID_SETTINGS), objection)
    }

    /// Restarts the deadline, so that the work that follows has its whole timeout.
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
        self.journal().set_status(REVISION, davit_sdk::Truth::True, reason, &revision);
        self.journal().set_value(REVISION, &revision);
    }

    /// Whether the spec's revision differs from the one that the journal records.
    pub(crate) fn has_new_goal(&self) -> bool {
        self.conditions().value(REVISION).is_some_and(|revision| revision != self.spec().revision())
    }

    /// Clears the status for a new attempt. The maintenance is kept for that attempt to use.
    pub(super) fn start_over(&mut self) {
        let is_same_goal = !self.has_new_goal();
        let former = std::mem::take(&mut self.status);
        if is_same_goal {
            drift::carry_over(&former.flow().conditions, self.journal());
            let journal = &former.flow().conditions;
            let deferred = former.task().filter(|_| journal.is_true(TASK_DEFERRED)).map(str::to_owned);
            if let Some(task) = deferred.or_else(|| journal.value(FORMER_TASK.0)) {
                self.journal().set_true(FORMER_TASK, &task);
                self.journal().set_value(FORMER_TASK.0, &task);
            }
        }
        self.status.flow_mut().state = FlowState::Pending;
        self.note_revision(ACCEPTED);
    }

    /// Writes the status. Fails with a conflict if the object has changed since this pass read it.
    pub(super) fn save(&mut self) -> Result<()> {
        story::write_status(&mut self.object, &self.status)?;
        self.status = status::read(&self.object);
        Ok(())
    }

    /// Saves a fact that stays true even if the object has changed, and still returns the conflict. Overwriting is safe
    /// because only this plugin writes the status.
    pub(super) fn save_despite_conflict(&mut self) -> Result<()> {
        match self.save() {
            Err(conflict) if conflict.kind == ErrorKind::Conflict => self.overwrite().and(Err(conflict)),
            other => other,
        }
    }

    /// Writes the status over the live object, which may hold a write whose reply was lost.
    pub(super) fn overwrite(&mut self) -> Result<()> {
        let live = cluster::get::<Object<S>>(None, self.object.name())?;
        let mut live = live.filter(|live| live.metadata.uid == self.object.metadata.uid);
        live.iter_mut().try_for_each(|live| story::write_status(live, &self.status))
    }

    pub(super) fn report(&mut self, readiness: &Readiness) -> Result<()> {
        let generation = self.object.metadata.generation;
        let ready = readiness.to_condition();
        let is_new_reason = self.conditions().get(READY).is_none_or(|old| old.reason != ready.reason);
        readiness.record(self.journal(), generation);
        self.status.flow_mut().observed_generation = generation;
        self.save()?;
        if is_new_reason && readiness.blocker().is_some() {
            event::warn(&*self.object, &ready.reason, &ready.message);
        }
        Ok(())
    }

    /// Saves the status, then marks the operation done. After a crash in between, the operation finds nothing to do.
    pub(super) fn finish_operation(&mut self) -> Result<()> {
        self.save()?;
        self.object.update(|object| Operation::mark_done(&mut object.metadata))
    }

    /// Releases the flow's maintenances, and returns whether they are gone.
    pub(super) fn release(&mut self) -> Result<bool> {
        if !maintenance::owns_any(&self.object)? && self.spec().maintenances().is_empty() {
            return Ok(true);
        }
        // Save first. Otherwise, after a crash here, the next pass would request the maintenances again.
        self.save()?;
        maintenance::release(&mut self.object)
    }
}
