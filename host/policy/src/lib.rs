//! What a plugin may touch. Pure decisions: the gate asks, and acts on the answer.

mod grant;
mod redfish_path;

pub use grant::{Grant, Overstep};
