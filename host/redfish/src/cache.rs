//! Decides which cached replies may be served, and invalidates them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use davit_address::Link;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::lru::{ClientId, Epoch, Lru, StampedReply};

/// How recent a reply must be for a call to accept it. Age counts back from the start of the call, so a call that had
/// to queue can use a reply that was read meanwhile.
#[derive(Clone, Copy)]
pub(crate) struct Freshness {
    asked: Instant,
    max_age: Duration,
}

impl Freshness {
    pub fn within(max_age: Duration) -> Self {
        Self { asked: Instant::now(), max_age }
    }

    fn accepts(self, stamped: &StampedReply) -> bool {
        self.asked.checked_duration_since(stamped.started).is_none_or(|age| age < self.max_age)
    }
}

/// The cached replies of all clients of one BMC, which are invalidated together.
pub(crate) struct DeviceCache {
    lru: Arc<Mutex<Lru>>,
    epoch: AtomicU64,
    clients: Mutex<Vec<ClientId>>,
}

impl DeviceCache {
    pub fn new(lru: Arc<Mutex<Lru>>) -> Self {
        Self { lru, epoch: AtomicU64::new(0), clients: Mutex::default() }
    }

    pub fn epoch(&self) -> Epoch {
        Epoch(self.epoch.load(Ordering::SeqCst))
    }

    /// Invalidates every cached reply, and the reply of every read that is still in flight.
    pub fn invalidate(&self) {
        self.next_epoch();
        self.free_stale();
    }

    /// Starts a new epoch, and returns the previous one.
    fn next_epoch(&self) -> Epoch {
        Epoch(self.epoch.fetch_add(1, Ordering::SeqCst))
    }

    /// Frees the replies of earlier epochs, which would otherwise fill the cache although nobody may use them.
    fn free_stale(&self) {
        let clients = self.clients.lock().clone();
        for client in clients {
            self.lru.lock().keep_only(client, self.epoch());
        }
    }
}

/// The cached replies of one client, which no other client can read. Dropping the cache frees them.
pub(crate) struct ClientCache {
    id: ClientId,
    device: Arc<DeviceCache>,
}

impl ClientCache {
    pub fn new(device: Arc<DeviceCache>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = ClientId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        device.clients.lock().push(id);
        Self { id, device }
    }

    pub fn device(&self) -> &DeviceCache {
        &self.device
    }

    pub fn get(&self, link: &Link, freshness: Freshness) -> Option<StampedReply> {
        let stamped = self.device.lru.lock().get(self.id, link)?;
        (stamped.epoch == self.device.epoch() && freshness.accepts(&stamped)).then_some(stamped)
    }

    pub fn insert(&self, link: &Link, stamped: StampedReply) {
        self.device.lru.lock().insert(self.id, link, stamped);
    }

    pub fn remove(&self, link: &Link) {
        self.device.lru.lock().remove(self.id, link);
    }

    pub fn clear(&self) {
        self.device.lru.lock().forget(self.id);
    }

    /// Invalidates the whole BMC's cache, but keeps this reply if it was still valid.
    pub fn invalidate_all_but(&self, link: &Link, stamped: &StampedReply) {
        let previous = self.device.next_epoch();
        if previous == stamped.epoch {
            let mut lru = self.device.lru.lock();
            if lru.get(self.id, link).is_some_and(|cached| cached.started == stamped.started) {
                lru.insert(self.id, link, StampedReply { epoch: Epoch(previous.0 + 1), ..stamped.clone() });
            }
        }
        self.device.free_stale();
    }
}

impl Drop for ClientCache {
    fn drop(&mut self) {
        self.device.clients.lock().retain(|id| *id != self.id);
        self.clear();
    }
}
