//! The budget's size and its use, and how a compile borrows from it.

use std::{fmt, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::pool::Pool;

/// The limit that is assumed for a process that has none. It is the chart's default.
const DEFAULT_LIMIT: usize = 1536 << 20;

/// The memory budget of a process. Clones share it.
#[derive(Clone)]
pub struct Budget(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    limit: usize,
    pub ledger: Mutex<Ledger>,
    /// Raised whenever memory is given back.
    pub released: Notify,
}

#[derive(Default)]
pub(crate) struct Ledger {
    total: usize,
    /// The bytes that compiles are waiting for or have. No new work may count on them.
    wanted: usize,
    /// The part of `wanted` that no work may use any longer.
    taken: usize,
    pub used: [usize; 3],
    pub refusals: [u64; 3],
}

impl Ledger {
    /// Returns the budget for work that is to start, or else for work that has started.
    pub fn size(&self, is_for_new_work: bool) -> usize {
        // A quarter always remains, so that the operator goes on working during a compile.
        self.total.saturating_sub(if is_for_new_work { self.wanted } else { self.taken }).max(self.total / 4)
    }
}

/// One pool's figures, for the metrics.
pub struct Usage {
    pub size: usize,
    pub used: usize,
    pub refusals: u64,
}

/// Memory that is kept free for a child process until this is dropped.
pub struct Room {
    budget: Budget,
    bytes: usize,
    is_taken: bool,
}

impl Budget {
    /// Makes the budget of a process that may have `limit` bytes. A quarter is left for code, caches and traces.
    pub fn for_limit(limit: usize) -> Self {
        let ledger = Mutex::new(Ledger { total: limit / 4 * 3, ..Ledger::default() });
        Self(Arc::new(Shared { limit, ledger, released: Notify::new() }))
    }

    pub fn limit(&self) -> usize {
        self.0.limit
    }

    pub fn usage(&self, pool: Pool) -> Usage {
        let ledger = self.0.ledger.lock();
        let (used, refusals) = (ledger.used[pool as usize], ledger.refusals[pool as usize]);
        Usage { size: pool.size(ledger.size(false)), used, refusals }
    }

    /// Shrinks the budget by `bytes`, and waits until its users are within the rest.
    pub async fn make_room(&self, bytes: usize) -> Room {
        let is_within = |ledger: &Ledger, pool: Pool| ledger.used[pool as usize] <= pool.size(ledger.size(true));
        let mut room = Room { budget: self.clone(), bytes, is_taken: false };
        self.0.ledger.lock().wanted += bytes;
        // Calls that have started may grow as they were promised, until they all fit into the smaller pool.
        self.wait_for(|ledger| is_within(ledger, Pool::Calls).then(|| ledger.taken += bytes)).await;
        room.is_taken = true;
        self.wait_for(|ledger| Pool::ALL.into_iter().all(|pool| is_within(ledger, pool)).then_some(())).await;
        room
    }

    /// Makes the attempt now and after each release of memory, until it succeeds.
    pub(crate) async fn wait_for<T>(&self, mut attempt: impl FnMut(&mut Ledger) -> Option<T>) -> T {
        loop {
            let released = self.0.released.notified();
            if let Some(result) = attempt(&mut self.0.ledger.lock()) {
                return result;
            }
            released.await;
        }
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::for_limit(DEFAULT_LIMIT)
    }
}

impl fmt::Debug for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Budget({} MiB)", self.0.limit >> 20)
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        let mut ledger = self.budget.0.ledger.lock();
        ledger.wanted -= self.bytes;
        ledger.taken -= if self.is_taken { self.bytes } else { 0 };
        self.budget.0.released.notify_waiters();
    }
}
