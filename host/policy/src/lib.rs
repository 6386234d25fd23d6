//! What a plugin may touch, and what Policies allow. No I/O: the gate asks, and acts on the answer.

mod allowance;
mod census;
mod effect;
mod expression;
mod grant;
mod judgement;
mod policies;
mod policy;
pub mod rbac;
mod redfish_path;
mod rule;

pub use allowance::{grants_for, missing_grants};
pub use census::Reservation;
pub use effect::{Effect, EffectTarget, RuleInput};
pub use grant::{Grant, Overstep};
pub use judgement::{Decision, Violation};
pub use policies::{HeldKey, PolicyEngine};
pub use rule::Rule;
