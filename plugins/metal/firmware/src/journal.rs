//! Conditions as a record of what has been done.
//!
//! True means done. Unknown means that a request was about to be sent, and may have been.

use std::time::Duration;

use davit_sdk::{Condition, Conditions, Truth, runtime};

/// The goal that the other records speak of. Its value is the goal's digest.
pub const REVISION: &str = "Revision";
/// This attempt has written to the machine, or may have.
pub const WRITTEN: Mark = Mark("HardwareWritten", "Written");
pub const BMC_RETURNED: Mark = Mark("BMCReturned", "Answering");
/// Why the flow failed.
pub const FAILURE: &str = "Failure";
/// A failed flow with this gives its maintenance back.
pub const ABANDONED: &str = "Abandoned";
/// This attempt follows a failed one.
pub const RETRIED: Mark = Mark("RetryOfFailedResourceIssued", "RetryIssued");
/// The attempt has taken over a machine that an earlier one had changed.
pub const RETRIED_IN_MAINTENANCE: Mark = Mark(RETRIED.0, "RetryIssuedInMaintenance");

/// A condition's type, and the reason that it has once its step is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark(pub &'static str, pub &'static str);

impl Mark {
    pub fn because(self, reason: &'static str) -> Self {
        Self(self.0, reason)
    }
}

pub trait Journal {
    fn truth(&self, mark: Mark) -> Option<Truth>;
    /// Whether the record exists, and is younger than `span`.
    fn is_recent(&self, mark: Mark, span: Duration) -> bool;
    fn enter(&mut self, r#type: &str, truth: Truth, reason: &str, message: &str);

    /// Whether this attempt has changed the machine, or has taken it over from one that did.
    fn shows_changes(&self) -> bool;

    fn has(&self, mark: Mark) -> bool {
        self.truth(mark) == Some(Truth::True)
    }

    /// Whether the step was done, or may have been.
    fn has_tried(&self, mark: Mark) -> bool {
        matches!(self.truth(mark), Some(Truth::True | Truth::Unknown))
    }

    fn note(&mut self, Mark(r#type, reason): Mark, message: &str) {
        self.enter(r#type, Truth::True, reason, message);
    }

    fn note_not(&mut self, Mark(r#type, reason): Mark, message: &str) {
        self.enter(r#type, Truth::False, reason, message);
    }

    fn intend(&mut self, Mark(r#type, _): Mark) {
        self.enter(r#type, Truth::Unknown, "Unconfirmed", "the BMC has not confirmed the request");
    }
}

impl Journal for Conditions {
    fn truth(&self, mark: Mark) -> Option<Truth> {
        self.get(mark.0).map(|condition| condition.status)
    }

    fn is_recent(&self, mark: Mark, span: Duration) -> bool {
        self.get(mark.0)
            .is_some_and(|record| runtime::remaining(record.last_transition_time, span, runtime::now()).is_some())
    }

    fn shows_changes(&self) -> bool {
        self.has(WRITTEN) || self.get(RETRIED.0).is_some_and(|retried| retried.reason == RETRIED_IN_MAINTENANCE.1)
    }

    fn enter(&mut self, r#type: &str, status: Truth, reason: &str, message: &str) {
        self.set(Condition { status, ..Condition::new(r#type, true, reason, message, runtime::now()) });
    }
}
