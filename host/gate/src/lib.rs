//! The one place that every read and effect of a plugin passes.
//!
//! The operator and the testkit both call plugins through [`Guarded`], so a plugin that
//! oversteps in production does so in its tests too.

mod audit;
mod credentials;
mod fetch;
mod gate;
mod guarded;
mod oversight;
mod schedule;
mod versions;

pub use audit::AUDIT;
pub use credentials::{Credential, add_login, resolve_login};
pub use guarded::{Guarded, Reconciled, SetupError, Supervision};
pub use oversight::predict;
pub use schedule::{next_after, wire_cause};
pub use versions::Versions;
