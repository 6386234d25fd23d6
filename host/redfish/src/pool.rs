//! Keeps idle connections open for the next read.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use crate::connection::Connection;

/// One client's idle connections. Each takes one of the fleet's idle slots.
pub(crate) struct Pool {
    idle: Mutex<Vec<Idle>>,
    capacity: usize,
    fleet_slots: Arc<Semaphore>,
}

struct Idle {
    connection: Connection,
    since: Instant,
    _slot: OwnedSemaphorePermit,
}

impl Pool {
    pub fn new(capacity: usize, fleet_slots: Arc<Semaphore>) -> Self {
        Self { idle: Mutex::default(), capacity, fleet_slots }
    }

    pub fn take(&self) -> Option<Connection> {
        let mut idle = self.idle.lock();
        idle.retain(|idle| !idle.connection.is_closed());
        idle.pop().map(|idle| idle.connection)
    }

    /// Keeps a connection for reuse, or closes it if this pool is full or the fleet has no idle slot left.
    pub fn keep(&self, connection: Connection) {
        let mut idle = self.idle.lock();
        if idle.len() < self.capacity
            && let Ok(slot) = self.fleet_slots.clone().try_acquire_owned()
        {
            idle.push(Idle { connection, since: Instant::now(), _slot: slot });
        }
    }

    pub fn close_older_than(&self, age: Duration) {
        self.idle.lock().retain(|idle| idle.since.elapsed() < age && !idle.connection.is_closed());
    }
}
