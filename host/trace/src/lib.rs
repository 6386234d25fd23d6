//! Records what a call learned and did, and runs any build of the plugin on that recording again.

mod call;
mod difference;
mod format;
mod history;
mod recorder;
mod redact;
mod replay;
mod store;
mod summary;

pub use call::{CallInfo, RecordedCall};
pub use difference::Comparison;
pub use format::{HostRequest, Step, Trace, TraceError};
pub use recorder::Tape;
pub use replay::{Replay, recorded_setting, replay};
pub use store::TraceStore;

/// The name that [`HostRequest`] has in tests written for release 0.1.0.
#[doc(hidden)]
pub type Ask = HostRequest;
