//! Watches, caches, indexes, writes and the work queue. Objects are JSON; no kind is special.

mod api;
mod cache;
mod cluster;
mod feed;
mod lease;
mod list;
mod object;
mod queue;
mod reflector;
mod store;
mod trigger;

pub use api::{KIND_NOT_SERVED, RequestCounts, configure, connect};
pub use cache::{Cache, Subscription};
pub use cluster::{Cluster, Watched};
pub use feed::{Feed, Notice};
pub use lease::{Election, Leadership};
pub use object::{Event, Key, Object};
pub use queue::{Cause, Next, Queue, State as KeyState};
pub use store::Store;
pub use trigger::{first_keys, keys_for};
