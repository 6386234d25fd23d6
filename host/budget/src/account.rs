//! One user's part of a pool.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use bytes::Bytes;
use tokio::sync::Mutex;

use crate::{
    budget::{Budget, Ledger},
    pool::Pool,
};

/// One user of a pool. Clones share the account.
#[derive(Clone)]
pub struct Account(Arc<Shared>);

struct Shared {
    budget: Budget,
    pool: Pool,
    /// The bytes that the account has. They change only while the ledger is locked.
    used: AtomicUsize,
    /// Keeps waiting work in order, and leaves only the first of it to be woken by each release.
    queue: Mutex<()>,
}

/// The account has asked for more than its share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the operator has no memory to spare for this at present")]
pub struct Exhausted {
    /// The bytes that the account may have at present.
    pub share: usize,
}

/// Memory that counts against an account until this is dropped.
pub struct Charge {
    account: Account,
    bytes: usize,
    /// The account's share when this work was admitted. Work that others start later does not take that away.
    promised: usize,
}

impl Account {
    pub fn new(budget: &Budget, pool: Pool) -> Self {
        Self(Arc::new(Shared { budget: budget.clone(), pool, used: AtomicUsize::new(0), queue: Mutex::default() }))
    }

    /// Returns a charge of nothing, which can grow.
    pub fn charge(&self) -> Charge {
        Charge { account: self.clone(), bytes: 0, promised: 0 }
    }

    /// Charges the start of new work, if that leaves a quarter of the share for the work in progress to grow into.
    pub fn try_admit(&self, bytes: usize) -> Option<Charge> {
        let mut ledger = self.0.budget.0.ledger.lock();
        let admitted = self.admit_into(&mut ledger, bytes);
        ledger.refusals[self.0.pool as usize] += u64::from(admitted.is_none());
        admitted
    }

    /// Like [`Self::try_admit`], but waits for its turn.
    pub async fn admit(&self, bytes: usize) -> Charge {
        let _turn = self.0.queue.lock().await;
        // Work that could never be admitted starts with less, and fails when it grows.
        let at_most = |ledger: &Ledger| self.0.pool.share(ledger.size(true), 0) / 2;
        self.0.budget.wait_for(|ledger| self.admit_into(ledger, bytes.min(at_most(ledger)))).await
    }

    fn admit_into(&self, ledger: &mut Ledger, bytes: usize) -> Option<Charge> {
        let share = self.share(ledger, 0);
        (self.0.used.load(Relaxed) + bytes <= share / 4 * 3).then(|| {
            self.add(ledger, bytes);
            Charge { account: self.clone(), bytes, promised: share }
        })
    }

    /// Returns the most that the account may have: its fair share, or as much of `promised` as is still free.
    fn share(&self, ledger: &Ledger, promised: usize) -> usize {
        let (pool, budget) = (self.0.pool, ledger.size(false));
        let others = ledger.used[pool as usize] - self.0.used.load(Relaxed);
        let kept = promised.min(pool.unreserved(budget).saturating_sub(others));
        let free = pool.size(budget).saturating_sub(others);
        pool.share(ledger.size(true), others).max(kept).min(free).max(pool.guaranteed())
    }

    fn add(&self, ledger: &mut Ledger, bytes: usize) {
        ledger.used[self.0.pool as usize] += bytes;
        self.0.used.fetch_add(bytes, Relaxed);
    }
}

impl Charge {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Adds to the charge, or fails at once. It never waits, since those who wait while they hold memory can deadlock.
    pub fn grow(&mut self, bytes: usize) -> Result<(), Exhausted> {
        let Shared { budget, pool, used, .. } = &*self.account.0;
        let mut ledger = budget.0.ledger.lock();
        let share = self.account.share(&ledger, self.promised);
        if bytes > 0 && used.load(Relaxed).saturating_add(bytes) > share {
            ledger.refusals[*pool as usize] += 1;
            return Err(Exhausted { share });
        }
        self.account.add(&mut ledger, bytes);
        self.bytes += bytes;
        Ok(())
    }

    /// Adds to the charge even beyond the share. The caller must bound such amounts in another way.
    pub fn insist(&mut self, bytes: usize) {
        self.account.add(&mut self.account.0.budget.0.ledger.lock(), bytes);
        self.bytes += bytes;
    }

    /// Returns the data with the charge tied to it, so that the charge lasts until the last clone is dropped.
    pub fn attach(self, data: impl AsRef<[u8]> + Send + 'static) -> Bytes {
        struct Charged<T>(T, #[expect(dead_code, reason = "it is only kept")] Charge);
        impl<T: AsRef<[u8]>> AsRef<[u8]> for Charged<T> {
            fn as_ref(&self) -> &[u8] {
                self.0.as_ref()
            }
        }
        Bytes::from_owner(Charged(data, self))
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        if self.bytes > 0 {
            let Shared { budget, pool, used, .. } = &*self.account.0;
            let mut ledger = budget.0.ledger.lock();
            ledger.used[*pool as usize] -= self.bytes;
            used.fetch_sub(self.bytes, Relaxed);
            budget.0.released.notify_waiters();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures::FutureExt;

    use super::*;

    const MIB: usize = 1 << 20;

    /// Takes all that a new account is given.
    fn hog(budget: &Budget, pool: Pool) -> Charge {
        let mut charge = Account::new(budget, pool).charge();
        while charge.grow(MIB / 16).is_ok() {}
        charge
    }

    #[test]
    fn h09_greedy_accounts_stay_within_their_pool_and_leave_room_for_a_modest_one() {
        for (pool, greedy, modest) in
            [(Pool::Calls, 4, 8 * MIB), (Pool::Replies, 100, MIB / 4), (Pool::Listeners, 6, MIB)]
        {
            let budget = Budget::default();
            let hogs: Vec<_> = (0..greedy).map(|_| hog(&budget, pool)).collect();
            let admitted = Account::new(&budget, pool).try_admit(modest).expect("a modest account is served");
            let more: Vec<_> = (0..1000).map(|_| hog(&budget, pool)).collect();
            assert!(budget.usage(pool).used <= budget.usage(pool).size + more.len() * pool.guaranteed());
            drop((hogs, more, admitted.attach("released with its data")));
            assert_eq!(budget.usage(pool).used, 0);
        }
    }

    #[test]
    fn new_work_waits_while_work_in_progress_can_still_grow() {
        let account = Account::new(&Budget::default(), Pool::Calls);
        let mut running: Vec<_> = std::iter::from_fn(|| account.try_admit(2 * MIB)).collect();
        let mut waiting = pin!(account.admit(2 * MIB));
        assert!(waiting.as_mut().now_or_never().is_none());
        assert_eq!(running[0].grow(62 * MIB), Ok(()));
        running.remove(0);
        assert!(waiting.now_or_never().is_some());
    }

    #[test]
    fn work_that_others_start_later_does_not_stop_a_call_from_growing() {
        let budget = Budget::default();
        let fill = |account: Account| Vec::from_iter(std::iter::from_fn(|| account.try_admit(2 * MIB)));
        let mut running: [_; 3] = std::array::from_fn(|_| fill(Account::new(&budget, Pool::Calls)));
        assert_eq!(running[0][0].grow(40 * MIB), Ok(()));
        assert!(running[0][0].grow(40 * MIB).is_err(), "the reserve is for accounts that need little");
    }

    #[test]
    fn a_port_takes_a_connection_even_when_the_others_have_filled_the_pool() {
        let (budget, pool) = (Budget::default(), Pool::Listeners);
        let mut others = Account::new(&budget, pool).charge();
        others.insist(budget.usage(pool).size);
        assert!(Account::new(&budget, pool).try_admit(MIB).is_some());
    }

    #[test]
    fn a_compile_waits_for_the_calls_in_progress_and_then_shrinks_the_budget() {
        let budget = Budget::default();
        let (account, calls) = (Account::new(&budget, Pool::Calls), hog(&budget, Pool::Calls));
        let mut compile = pin!(budget.make_room(1024 * MIB));
        assert!(compile.as_mut().now_or_never().is_none() && account.try_admit(8 * MIB).is_none());
        let mut review = account.try_admit(MIB).expect("a small call need not wait for the compile");
        assert!(review.grow(8 * MIB).is_err());
        drop(calls);
        let room = compile.now_or_never().unwrap();
        assert_eq!(Pool::ALL.map(|pool| budget.usage(pool).size / MIB), [180, 72, 36]);
        drop(room);
        assert_eq!(Pool::ALL.map(|pool| budget.usage(pool).size / MIB), [720, 288, 144]);
    }
}
