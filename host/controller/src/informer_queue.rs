//! One informer's undelivered events.
//!
//! The queue belongs to a plugin's name and not to its version, so a swap neither loses an event nor repeats one.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use davit_cluster::{CacheHandle, DeltaQueue, Key, Requeue, Subscription};
use davit_services::InformerEvent;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::queue::notified_or_due;

/// A [`DeltaQueue`] that a cache fills and a task drains.
pub struct InformerQueue {
    shared: Arc<Shared>,
    _subscription: Subscription,
    _cache: CacheHandle,
}

/// The part of the queue that the cache's event handler has too.
#[derive(Default)]
struct Shared {
    deltas: Mutex<DeltaQueue>,
    notify: Notify,
}

impl InformerQueue {
    /// Starts with an addition for each object that the cache has already.
    pub fn new(cache: CacheHandle) -> Self {
        let shared = Arc::<Shared>::default();
        let receiver = shared.clone();
        let subscription = cache.replay_and_subscribe(move |event| {
            receiver.deltas.lock().push(event);
            receiver.notify.notify_one();
        });
        Self { shared, _subscription: subscription, _cache: cache }
    }

    pub fn reset_backoff(&self) {
        self.shared.deltas.lock().queue.reset_backoff();
    }

    /// Waits until an event is due and the previous delivery has finished.
    pub async fn next(&self) -> (Key, InformerEvent) {
        loop {
            let deadline = {
                let mut deltas = self.shared.deltas.lock();
                if let Some(next) = deltas.pop(Instant::now()) {
                    return next;
                }
                deltas.queue.next_deadline()
            };
            notified_or_due(&self.shared.notify, deadline).await;
        }
    }

    /// Ends a delivery. If the event is to come again, returns how long that will take.
    pub fn finish(&self, key: &Key, requeue: Requeue) -> Option<Duration> {
        let retry_in = self.shared.deltas.lock().finish(key, requeue, Instant::now());
        self.shared.notify.notify_one();
        retry_in
    }
}
