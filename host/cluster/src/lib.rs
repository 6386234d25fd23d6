//! Watches, caches, indexes, writes and the work queue. Objects are JSON; no kind is special.

mod api;
mod cache;
mod cluster;
mod lease;
mod object;
mod queue;
mod reflector;
mod store;
mod trigger;

pub use api::connect;
pub use cache::{Cache, Subscription};
pub use cluster::{Cluster, Watched};
pub use lease::{Election, Leadership};
pub use object::{Event, Key, Object};
pub use queue::{Cause, Next, Queue};
pub use store::Store;
pub use trigger::keys_for;
