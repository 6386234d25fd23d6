//! Connections kept for the next read.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use crate::connection::Connection;

/// One client's idle connections. Each holds one of the fleet's slots.
#[derive(Default)]
pub(crate) struct Pool {
    idle: Mutex<Vec<Idle>>,
}

struct Idle {
    connection: Connection,
    since: Instant,
    _slot: OwnedSemaphorePermit,
}

impl Pool {
    pub fn take(&self) -> Option<Connection> {
        let mut idle = self.idle.lock();
        idle.retain(|idle| !idle.connection.is_closed());
        idle.pop().map(|idle| idle.connection)
    }

    /// Closes the connection instead if this pool holds `limit`, or the fleet has no slot left.
    pub fn keep(&self, connection: Connection, limit: usize, slots: &Arc<Semaphore>) {
        let mut idle = self.idle.lock();
        if idle.len() < limit
            && let Ok(slot) = slots.clone().try_acquire_owned()
        {
            idle.push(Idle { connection, since: Instant::now(), _slot: slot });
        }
    }

    pub fn close_older_than(&self, age: Duration) {
        self.idle.lock().retain(|idle| idle.since.elapsed() < age && !idle.connection.is_closed());
    }
}
