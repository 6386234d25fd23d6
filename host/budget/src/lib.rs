//! One budget for the memory whose amount others decide: plugins' calls, servers' replies, and clients' requests.
//!
//! The [`Budget`] is split into three [`Pool`]s, so that none of these can starve the other two. Each user of a pool,
//! such as one plugin or one BMC, has an [`Account`], and holds a [`Charge`] for as long as it holds the memory.

mod account;
mod budget;
mod json;
mod pool;

pub use account::{Account, Charge, Exhausted};
pub use budget::{Budget, Room, Usage};
pub use json::footprint;
pub use pool::Pool;
