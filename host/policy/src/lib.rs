//! Decides what a plugin may touch, and what Policies allow. The crate does no I/O: the gate acts on its decisions.

mod any_origin;
mod catalog;
mod consequence;
mod decision;
mod effect;
mod engine;
mod environment;
mod expression;
mod grant;
mod limit;
mod lint;
mod plugin_grants;
mod policy;
mod rate;
pub mod rbac;
mod redfish_path;
mod rule;
mod suggest;
mod syntax;

pub use catalog::Catalog;
pub use decision::{Decision, Violation};
pub use effect::{Effect, EffectTarget, RedfishEffect, RuleInput};
pub use engine::{HeldKey, PolicyEngine};
pub use grant::{Grant, Overstep};
pub use limit::Reservation;
pub use plugin_grants::{grants_for, missing_grants};
pub use rate::Spent;
pub use rule::{Rule, problems_of};
