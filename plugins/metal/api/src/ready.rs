//! The `Ready` and `Blocked` conditions, by which an object reports what it is waiting for or why it is stuck.

use davit_sdk::{Condition, Conditions, Error, ErrorKind, Resource, Result, Stored, event, runtime};

use crate::{
    BiosSettingsSet, BiosVersionSet, Bmc, BmcSettingsSet, BmcUser, BmcVersionSet, ComponentVersionSet, Endpoint,
    Server, ServerClaim, ServerMaintenance, ServerReadinessRule,
};

pub const READY: &str = "Ready";
const BLOCKED: &str = "Blocked";
const WAITING_FOR: &str = "WaitingFor";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Readiness {
    progress: Progress,
    reason: String,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Progress {
    Ready,
    Underway,
    Stuck(Blocker),
}

/// Why an object is stuck. The variant's name is stored as the reason of the `Blocked` condition, which other
/// reconcilers act on, whereas `Ready` is for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocker {
    /// A request was denied, for example by a Policy.
    Policy,
    /// A flow waits for a person to accept what metal-operator left undone.
    Acknowledgement,
    /// A flow waits for its Set to give it a turn.
    Rollout,
    /// Another flow has the target.
    Superseded,
    /// Any other fault that needs a person.
    Fault,
}

impl Blocker {
    const ALL: [Self; 5] = [Self::Policy, Self::Acknowledgement, Self::Rollout, Self::Superseded, Self::Fault];

    pub fn of(conditions: &Conditions) -> Option<Self> {
        let ready = conditions.get(READY).filter(|ready| !ready.holds())?;
        let known = match conditions.get(BLOCKED) {
            Some(blocked) => Self::ALL.into_iter().find(|it| format!("{it:?}") == blocked.reason),
            // Release 0.1.0 wrote no `Blocked`, so use the reason of `Ready` until the next reconcile.
            None if Readiness::is_stuck(ready) => Self::ALL.into_iter().find(|it| it.ready_reason() == ready.reason),
            None => return None,
        };
        Some(known.unwrap_or(Self::Fault))
    }

    fn ready_reason(self) -> &'static str {
        match self {
            Self::Policy => "Denied",
            Self::Acknowledgement => "AcknowledgementNeeded",
            Self::Rollout => "AwaitingRollout",
            Self::Superseded => "Superseded",
            Self::Fault => "Failed",
        }
    }
}

impl Readiness {
    pub fn ready(reason: &str, message: impl Into<String>) -> Self {
        Self { progress: Progress::Ready, reason: reason.into(), message: message.into() }
    }

    /// Not ready, but progressing normally. The reason is `WaitingFor` followed by `awaited`.
    pub fn waiting_for(awaited: &str, message: impl Into<String>) -> Self {
        Self { progress: Progress::Underway, ..Self::ready(&format!("{WAITING_FOR}{awaited}"), message) }
    }

    /// Whether a `Ready` condition reports a problem that will not pass by itself.
    pub fn is_stuck(condition: &Condition) -> bool {
        !condition.holds() && !condition.reason.starts_with(WAITING_FOR)
    }

    /// Not ready until somebody acts. Reporting this also records a warning Event.
    pub fn stuck(reason: &str, message: impl Into<String>) -> Self {
        Self { progress: Progress::Stuck(Blocker::Fault), ..Self::ready(reason, message) }
    }

    /// Not ready because of `blocker`, which other reconcilers can read and act on.
    pub fn blocked(blocker: Blocker, message: impl Into<String>) -> Self {
        Self { progress: Progress::Stuck(blocker), ..Self::ready(blocker.ready_reason(), message) }
    }

    /// The same reason and message, where `blocker` is why.
    pub fn because_of(self, blocker: Blocker) -> Self {
        Self { progress: Progress::Stuck(blocker), ..self }
    }

    pub fn failed(error: &Error) -> Self {
        let blocker = if error.kind == ErrorKind::Denied { Blocker::Policy } else { Blocker::Fault };
        Self { progress: Progress::Stuck(blocker), ..Self::ready(&error.reason, &error.message) }
    }

    pub fn is_ready(&self) -> bool {
        self.progress == Progress::Ready
    }

    pub fn blocker(&self) -> Option<Blocker> {
        if let Progress::Stuck(blocker) = self.progress { Some(blocker) } else { None }
    }

    pub fn reason(&self) -> &str {
        &self.reason
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    /// Sets `Ready` and `Blocked`.
    pub fn record(&self, conditions: &mut Conditions, generation: Option<i64>) {
        conditions.set(self.to_condition().of_generation(generation));
        match self.blocker() {
            Some(blocker) => {
                conditions.set(Condition::new(BLOCKED, true, &format!("{blocker:?}"), "see Ready", runtime::now()));
            }
            None => conditions.remove(BLOCKED),
        }
    }

    pub fn to_condition(&self) -> Condition {
        Condition::new(READY, self.is_ready(), &self.reason, &self.message, runtime::now())
    }
}

pub trait HasConditions: Resource {
    fn conditions(&mut self) -> &mut Conditions;

    /// Applies `edit` and sets the `Ready` condition, with a single write of the status.
    fn report(object: &mut Stored<Self>, readiness: &Readiness, edit: impl FnOnce(&mut Self)) -> Result<()> {
        let Readiness { reason, message, .. } = readiness;
        let (condition, generation) = (readiness.to_condition(), object.metadata().generation);
        let mut has_changed = false;
        object.update(|object| {
            edit(object);
            let conditions = object.conditions();
            has_changed = conditions
                .get(READY)
                .is_none_or(|old| old.reason != condition.reason || old.message != condition.message);
            readiness.record(conditions, generation);
        })?;
        if has_changed && readiness.blocker().is_some() {
            event::warn(&**object, reason, message);
        }
        Ok(())
    }

    /// Reports a failed reconcile in the object's conditions, and returns the error so that it is retried.
    fn report_failure(object: &mut Stored<Self>, error: Error) -> Error {
        // A conflict is not reported, since it only means that the next reconcile has newer data.
        if error.kind != ErrorKind::Conflict {
            Self::report(object, &Readiness::failed(&error), |_| {}).ok();
        }
        error
    }
}

macro_rules! has_conditions {
    ($($kind:ty),+) => {$(
        impl HasConditions for $kind {
            fn conditions(&mut self) -> &mut Conditions {
                &mut self.status.conditions
            }
        }
    )+};
}

has_conditions!(Bmc, BmcUser, Endpoint, Server, ServerClaim, ServerMaintenance, ServerReadinessRule);
has_conditions!(BiosSettingsSet, BiosVersionSet, BmcSettingsSet, BmcVersionSet, ComponentVersionSet);
