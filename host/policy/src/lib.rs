//! Decides what a plugin may touch, and what Policies allow. The crate does no I/O: the gate acts on its decisions.

mod any_origin;
mod decision;
mod effect;
mod engine;
mod expression;
mod grant;
mod limit;
mod plugin_grants;
mod policy;
mod rate;
pub mod rbac;
mod redfish_path;
mod rule;
mod syntax;

pub use decision::{Decision, Violation};
pub use effect::{Effect, EffectTarget, RedfishEffect, RuleInput};
pub use engine::{HeldKey, PolicyEngine};
pub use grant::{Grant, Overstep};
pub use limit::Reservation;
pub use plugin_grants::{grants_for, missing_grants};
pub use rule::Rule;
