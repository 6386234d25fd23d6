//! The `Ready` condition, by which an object that is stuck says why.

use davit_sdk::{Condition, Conditions, Error, ErrorKind, Resource, Result, Stored, event, runtime};

use crate::{
    BiosSettingsSet, BiosVersionSet, Bmc, BmcSettingsSet, BmcVersionSet, Endpoint, Server, ServerClaim,
    ServerMaintenance,
};

pub const READY: &str = "Ready";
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
    Stuck,
}

impl Readiness {
    pub fn ready(reason: &str, message: impl Into<String>) -> Self {
        Self { progress: Progress::Ready, reason: reason.into(), message: message.into() }
    }

    /// Not ready, in the ordinary course of things. The reason is `WaitingFor` and the `awaited`.
    pub fn waiting_for(awaited: &str, message: impl Into<String>) -> Self {
        Self { progress: Progress::Underway, ..Self::ready(&format!("{WAITING_FOR}{awaited}"), message) }
    }

    /// Whether a `Ready` condition tells of something that will not pass by itself.
    pub fn is_stuck(condition: &Condition) -> bool {
        !condition.holds() && !condition.reason.starts_with(WAITING_FOR)
    }

    /// Not ready until somebody acts. This also makes an Event.
    pub fn stuck(reason: &str, message: impl Into<String>) -> Self {
        Self { progress: Progress::Stuck, ..Self::ready(reason, message) }
    }

    pub fn to_condition(&self) -> Condition {
        Condition::new(READY, self.progress == Progress::Ready, &self.reason, &self.message, runtime::now())
    }
}

pub trait HasConditions: Resource {
    fn conditions(&mut self) -> &mut Conditions;

    /// Makes `edit` and sets the `Ready` condition, with a single write of the status.
    fn report(object: &mut Stored<Self>, readiness: &Readiness, edit: impl FnOnce(&mut Self)) -> Result<()> {
        let Readiness { progress, reason, message } = readiness;
        let condition = readiness.to_condition().of_generation(object.metadata().generation);
        let mut is_news = false;
        object.update(|object| {
            edit(object);
            let conditions = object.conditions();
            is_news = conditions
                .get(READY)
                .is_none_or(|old| old.reason != condition.reason || old.message != condition.message);
            conditions.set(condition);
        })?;
        if is_news && *progress == Progress::Stuck {
            event::warn(&**object, reason, message);
        }
        Ok(())
    }

    /// Shows a failed pass on the object and returns the failure, to be retried.
    fn report_failure(object: &mut Stored<Self>, error: Error) -> Error {
        // A conflict only means that the next pass has newer facts.
        if error.kind != ErrorKind::Conflict {
            Self::report(object, &Readiness::stuck(&error.reason, &error.message), |_| {}).ok();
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

has_conditions!(Bmc, Endpoint, Server, ServerClaim, ServerMaintenance);
has_conditions!(BiosSettingsSet, BiosVersionSet, BmcSettingsSet, BmcVersionSet);
