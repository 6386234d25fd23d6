//! Records what a call learned and did, and runs any build of the plugin on that again.

mod archive;
mod difference;
mod format;
mod history;
mod recorder;
mod redact;
mod replay;

pub use archive::{Archive, Call, Recorded};
pub use difference::Comparison;
pub use format::{Ask, Trace, TraceError};
pub use recorder::Tape;
pub use replay::{Replay, replay};
