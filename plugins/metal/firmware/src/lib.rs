//! What the firmware plugins share.
//!
//! A [`Flow`] says what one kind does to a machine. [`flow`] runs it through all that is the same
//! for every kind: maintenance, deadlines, abort, retry, takeover and deletion. The object's
//! conditions are its [`journal`], so any pass can go on from where another was stopped.

mod admission;
pub mod flow;
pub mod hardware;
pub mod journal;
mod kinds;
mod maintenance;
pub mod operation;
mod plugin;
mod settings;
pub mod status;
mod target;
pub mod update;

pub use flow::{Flow, Job, Milestone, Progress, Request, Run, Sent};
pub use kinds::{FlowSpec, Stage, Status};
pub use plugin::FlowPlugin;
pub use target::{Site, Target};
