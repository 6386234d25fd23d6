//! Watches, caches, indexes, writes and the work queue. Objects are JSON, and no kind is special.

mod api;
mod cache;
mod change_log;
mod cluster;
mod decode;
mod delta_queue;
mod heartbeat;
mod label_sets;
mod lease;
mod list;
mod object;
mod queue;
mod reflector;
mod store;
mod throttle;
mod trigger;

pub use api::{KIND_NOT_SERVED, KubeconfigError, RequestCounts, configure, connect};
pub use cache::{Cache, Staleness, Subscription};
pub use change_log::{ChangeLog, Reads};
pub use cluster::{CacheHandle, Cluster};
pub use decode::version_of;
pub use delta_queue::DeltaQueue;
pub use heartbeat::{HEARTBEAT_LEASE, keep_heartbeat};
pub use lease::{ELECTION_LEASE, Election, LEASE, Leadership};
pub use object::{Event, Key, Object};
pub use queue::{KeyState, Requeue, WorkQueue};
pub use store::Store;
pub use trigger::{initial_keys, keys_for};
