//! The state machine that all kinds of flow share, and the [`Flow`] trait that each kind implements.
//!
//! ```text
//!            differs             verified
//!   Pending ─────────▶ running ───────────▶ finished
//!    ▲ ▲ │                │                    │
//!    │ │ └──▶ Failed ◀────┘                    │
//!    │ └─────────┘ retry                       │
//!    └─────────────────────────────────────────┘ drift, or a new goal
//! ```

mod actuator;
mod deadline;
mod decide;
mod drift;
mod failure;
mod pass;
mod scope;
mod settings_ref;
mod story;
mod takeover;
mod work;

pub use actuator::{Actuator, Request, SendOutcome};
use davit_sdk::{Condition, Kind, Manifest, Result, Spec};
pub(crate) use failure::{DIGEST_MISMATCH, INVALID_RELEASES, WRONG_MODEL, WRONG_VERSION};
use metal_api::{Blocker, Readiness};
pub(crate) use pass::reconcile;
pub(crate) use scope::FOLLOWED;
pub use scope::Scope;

use crate::{Connection, FlowSpec};

pub type StatusOf<F> = <<F as Flow>::Spec as Spec>::Status;
pub type ConnectionOf<F> = Connection<<<F as Flow>::Spec as FlowSpec>::Target>;

/// The steps that are specific to one kind of flow.
pub trait Flow {
    type Spec: FlowSpec;

    /// Whether the target's spec names the one flow of this kind that may write to it. True for the settings kinds.
    const USES_SETTINGS_REF: bool;

    /// The kinds of the objects that a flow of this kind names with [`Scope::follow`].
    const SOURCES: &[Kind] = &[];

    /// Returns the plugin's name, its timeout setting, and the permissions and watches that only this kind needs.
    fn manifest() -> Manifest;

    /// Checks whether there is work to do and whether it is possible, before any maintenance is requested. It only
    /// reads from the BMC. `Advanced` means that the flow should start.
    fn assess(scope: &mut Scope<Self::Spec>, connection: &ConnectionOf<Self>) -> Result<Progress>;

    /// Takes the next step, under a granted maintenance.
    fn work(actuator: &mut Actuator<Self::Spec>) -> Result<Progress>;

    /// Describes how the machine differs from the spec, or returns `None` if it matches.
    fn difference(scope: &mut Scope<Self::Spec>, connection: &ConnectionOf<Self>) -> Result<Option<String>>;

    /// Whether the conditions that metal-operator left show that it wrote to the machine.
    fn shows_writes(status: &StatusOf<Self>) -> bool;

    /// Adds the conditions that metal-operator does not keep, on taking over a flow that it has started.
    /// `is_granted` says that the flow had all its maintenances, and so may have acted.
    fn inherit(_scope: &mut Scope<Self::Spec>, _is_granted: bool) {}

    /// Whether a change has started that must be completed before another may start.
    fn is_committed(status: &StatusOf<Self>) -> bool;

    /// Whether the machine may be writing its flash, so that a power cut could destroy it. `connection` is an error if
    /// the BMC cannot be asked.
    fn may_be_flashing(_run: &mut Scope<Self::Spec>, _site: Result<&ConnectionOf<Self>>) -> bool {
        false
    }

    /// Adds this kind's own status entries for a milestone that all flows share.
    fn record(_status: &mut StatusOf<Self>, _milestone: Milestone) {}
}

/// The result of one step of a flow.
#[derive(Debug, PartialEq, Eq)]
pub enum Progress {
    /// A step is done, and the next can follow at once.
    Advanced,
    Waiting(Readiness),
    /// The settings are for another firmware version than the machine runs.
    OtherVersion(Readiness),
    /// A Policy refuses the step. The time spent waiting does not count towards the deadline.
    Held(Readiness),
    /// The machine has changed since the flow assessed it, so the flow must start over.
    Outdated,
    Finished,
    Failed(Readiness),
}

impl Progress {
    /// Waits for another object. Returns `Held` if a Policy blocks that object.
    pub fn awaiting(readiness: Readiness) -> Self {
        if readiness.blocker() == Some(Blocker::Policy) { Self::Held(readiness) } else { Self::Waiting(readiness) }
    }

    pub fn waiting_for(awaited: &str, message: impl Into<String>) -> Self {
        Self::Waiting(Readiness::waiting_for(awaited, message))
    }

    pub fn failed(reason: &str, message: impl Into<String>) -> Self {
        Self::Failed(Readiness::stuck(reason, message))
    }
}

/// A point in the life of any flow, which a kind may record in its status.
pub enum Milestone<'a> {
    MaintenanceRequested,
    MaintenanceDeleted,
    Finished,
    /// The deadline has passed. The condition says what the flow was waiting for. `Failed` follows.
    TimedOut(&'a Condition),
    Failed,
}
