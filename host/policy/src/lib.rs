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

pub use allowance::{excess, grants_for};
pub use census::Reservation;
pub use effect::{Aim, Effect, Facts};
pub use grant::{Grant, Overstep};
pub use judgement::{Judgement, Objection};
pub use policies::{Holder, Policies};
pub use rule::Rule;
