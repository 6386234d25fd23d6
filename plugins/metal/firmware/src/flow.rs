//! The life of a flow.
//!
//! ```text
//!            differs             verified
//!   Pending ─────────▶ running ───────────▶ finished
//!    ▲ ▲ │                │                    │
//!    │ │ └──▶ Failed ◀────┘                    │
//!    │ └─────────┘ retry                       │
//!    └─────────────────────────────────────────┘ drift, or a new goal
//! ```

mod deadline;
mod decide;
mod drift;
mod failure;
mod governor;
mod job;
mod pass;
mod run;
mod work;

use davit_sdk::{Condition, Manifest, Result, Spec};
pub use job::{Job, Request, Sent};
use metal_api::{Blocker, Readiness};
pub(crate) use pass::reconcile;
pub use run::Run;

use crate::{FlowSpec, Site};

pub type StatusOf<F> = <<F as Flow>::Spec as Spec>::Status;
pub type SiteOf<F> = Site<<<F as Flow>::Spec as FlowSpec>::Target>;

/// What one kind does to a machine.
pub trait Flow {
    type Spec: FlowSpec;

    /// Whether the target names the one object of this kind that may write to it.
    const GOVERNS: bool;

    /// The plugin's name, its timeout setting, and the permissions that only it needs.
    fn manifest() -> Manifest;

    /// Whether there is work to do, and whether it can be done. It only reads, and comes before
    /// any maintenance is requested. `Advanced` means go ahead.
    fn assess(run: &mut Run<Self::Spec>, site: &SiteOf<Self>) -> Result<Progress>;

    /// Takes the next step, under a granted maintenance.
    fn work(job: &mut Job<Self::Spec>) -> Result<Progress>;

    /// How the machine differs from the spec, if it does.
    fn difference(spec: &Self::Spec, site: &SiteOf<Self>) -> Result<Option<String>>;

    /// Whether metal-operator's records show that it has written to the machine.
    fn shows_writes(status: &StatusOf<Self>) -> bool;

    /// Adds the records that metal-operator does not keep, to a flow in which it has written.
    fn inherit(_run: &mut Run<Self::Spec>) {}

    /// Whether a change has been started that must be seen through before another is.
    fn is_committed(status: &StatusOf<Self>) -> bool;

    /// Whether the machine may be writing its flash, so that a power cut could destroy it. `site`
    /// is an error if the BMC cannot be asked.
    fn may_be_flashing(_run: &mut Run<Self::Spec>, _site: Result<&SiteOf<Self>>) -> bool {
        false
    }

    /// Adds the kind's own records of something that happens to every flow.
    fn record(_status: &mut StatusOf<Self>, _milestone: Milestone) {}
}

#[derive(Debug, PartialEq, Eq)]
pub enum Progress {
    /// A step is done, and the next can follow at once.
    Advanced,
    Waiting(Readiness),
    /// Waiting for a policy, which counts towards no deadline.
    Held(Readiness),
    /// What the work was planned on is no longer so.
    Outdated,
    Finished,
    Failed(Readiness),
}

impl Progress {
    /// Waiting for another object, which a Policy may be holding.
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

pub enum Milestone<'a> {
    MaintenanceRequested,
    MaintenanceDeleted,
    Finished,
    /// With what it was waiting for. `Failed` follows.
    TimedOut(&'a Condition),
    Failed,
}
