//! A controller's work queue, which decides which key runs next. It does no I/O and has no clock of its own.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use davit_contract::{Error, ErrorKind};
use davit_services::{Cause, Fault, Outcome};

use crate::Key;

const FIRST_RETRY: Duration = Duration::from_millis(10);
const FIRST_PENALTY: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(120);
/// The shortest timer. It keeps a plugin that always asks to be called again from spinning.
const MIN_TIMER: Duration = Duration::from_millis(10);
const MAX_TIMER: Duration = Duration::from_secs(7 * 24 * 3600);
/// One call in this many goes to the key that has waited longest, so that changes cannot starve a resync.
const OLDEST_FIRST_EVERY: u64 = 8;

/// When a key runs again after a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requeue {
    /// The key runs only when something changes.
    OnChange,
    After(Duration),
    /// The call failed. The key backs off for at least this long, unless something changes.
    Backoff(Duration),
    /// The host stopped the plugin. The key backs off whatever changes.
    Penalty,
}

impl Requeue {
    pub fn after_call(result: &Result<Outcome, Fault>) -> Self {
        match result {
            Ok(Outcome::Done | Outcome::Terminal(_)) => Self::OnChange,
            Ok(Outcome::AgainAfter(wait)) => Self::After(*wait),
            // An effect that a Policy holds is not the plugin's failure, so it does not add to the backoff.
            Ok(Outcome::Transient(Error { kind: ErrorKind::Denied, retry_after: Some(wait), .. })) => {
                Self::After(*wait)
            }
            Ok(Outcome::Transient(error)) => Self::Backoff(error.retry_after.unwrap_or_default()),
            Err(_) => Self::Penalty,
        }
    }
}

/// Where a key is in the queue.
#[derive(Clone, Copy)]
pub enum KeyState {
    /// The key is due. Lower tickets arrived earlier.
    Ready { cause: Cause, ticket: u64 },
    /// A call is running. `again` is set if the key was queued again meanwhile.
    Running { again: Option<Cause> },
    /// The key waits for a timer or a change.
    Sleeping { until: Instant },
    /// The key waits out a [`Requeue::Penalty`], which no change shortens.
    Penalized { until: Instant },
}

struct Entry {
    state: KeyState,
    failures: u32,
}

/// A queue with at most one entry for each key, which never runs two calls for one key at once.
#[derive(Default)]
pub struct WorkQueue {
    /// A hash map would stay as large as it was at the start, when every key is queued.
    entries: BTreeMap<Key, Entry>,
    /// The keys that are due, by cause and then by ticket.
    ready: [BTreeMap<u64, Key>; 3],
    timers: BTreeSet<(Instant, Key)>,
    running: usize,
    tickets: u64,
    pops: u64,
}

impl WorkQueue {
    /// How many keys are waiting, sleeping or running.
    pub fn tracked(&self) -> usize {
        self.entries.len()
    }

    pub fn running(&self) -> usize {
        self.running
    }

    /// How many keys are due and have not started.
    pub fn depth(&self) -> usize {
        self.ready.iter().map(BTreeMap::len).sum()
    }

    /// How often a key has become due.
    pub fn additions(&self) -> u64 {
        self.tickets
    }

    /// Returns `None` for a key that only waits for a change.
    pub fn state(&self, key: &Key) -> Option<KeyState> {
        self.entries.get(key).map(|entry| entry.state)
    }

    pub fn push(&mut self, key: Key, cause: Cause) {
        match self.entries.get_mut(&key).map(|entry| &mut entry.state) {
            Some(KeyState::Running { again }) => *again = Some(cause).max(*again),
            Some(KeyState::Ready { cause: queued, .. }) if *queued >= cause => {}
            Some(KeyState::Penalized { .. }) => {}
            Some(KeyState::Ready { .. } | KeyState::Sleeping { .. }) | None => self.make_ready(key, cause),
        }
    }

    /// Queues a key for a change, but lets it sleep on until `not_before`. An earlier timer of the key still holds.
    pub fn push_at(&mut self, key: Key, not_before: Instant, now: Instant) {
        match self.state(&key) {
            Some(KeyState::Sleeping { until }) if not_before > now => {
                self.enter(&key, Some(KeyState::Sleeping { until: until.min(not_before) }))
            }
            None if not_before > now => self.enter(&key, Some(KeyState::Sleeping { until: not_before })),
            _ => self.push(key, Cause::Change),
        }
    }

    /// Removes a key that is due and has not started.
    pub fn withdraw(&mut self, key: &Key) {
        if matches!(self.entries.get(key), Some(Entry { state: KeyState::Ready { .. }, .. })) {
            self.enter(key, None);
        }
    }

    /// Clears all failure counts and penalties, so that a new plugin version does not inherit the old one's.
    pub fn reset_backoff(&mut self) {
        self.entries.values_mut().for_each(|entry| entry.failures = 0);
        let penalized = self.entries.iter().filter(|(_, entry)| matches!(entry.state, KeyState::Penalized { .. }));
        for key in penalized.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.make_ready(key, Cause::Timer);
        }
    }

    /// Starts the next call, if fewer than `limit` are running. A quarter of the limit is reserved for changes.
    pub fn pop(&mut self, now: Instant, limit: usize) -> Option<(Key, Cause)> {
        while let Some((_, key)) = self.timers.first().filter(|(due, _)| *due <= now) {
            self.make_ready(key.clone(), Cause::Timer);
        }
        if self.running >= limit {
            return None;
        }
        let has_room = |cause: &Cause| *cause == Cause::Change || self.running < limit - limit / 4;
        let mut heads = [Cause::Change, Cause::Timer, Cause::Start]
            .into_iter()
            .filter(has_room)
            .filter_map(|cause| Some((*self.ready[cause as usize].first_key_value()?.0, cause)));
        let (ticket, cause) =
            if (self.pops + 1).is_multiple_of(OLDEST_FIRST_EVERY) { heads.min() } else { heads.next() }?;
        let key = self.ready[cause as usize][&ticket].clone();
        self.enter(&key, Some(KeyState::Running { again: None }));
        self.pops += 1;
        Some((key, cause))
    }

    /// When `pop` should be tried again if nothing else happens.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.timers.first().map(|(due, _)| *due)
    }

    /// Ends a call. Returns how long the key will sleep.
    pub fn finish(&mut self, key: &Key, requeue: Requeue, now: Instant) -> Option<Duration> {
        let Some(Entry { state: KeyState::Running { again }, failures }) = self.entries.get_mut(key) else {
            return None;
        };
        let backoff = |first: Duration| first.saturating_mul(1 << (*failures).min(20)).min(MAX_BACKOFF);
        let wait = match requeue {
            Requeue::OnChange => None,
            Requeue::After(wait) => Some(wait.clamp(MIN_TIMER, MAX_TIMER)),
            Requeue::Backoff(at_least) => Some(backoff(FIRST_RETRY).max(at_least.min(MAX_TIMER))),
            Requeue::Penalty => Some(backoff(FIRST_PENALTY)),
        };
        *failures =
            if matches!(requeue, Requeue::Backoff(_) | Requeue::Penalty) { failures.saturating_add(1) } else { 0 };
        match (requeue, *again, wait) {
            (Requeue::Penalty, _, Some(wait)) => {
                self.enter(key, Some(KeyState::Penalized { until: now + wait }));
            }
            (_, Some(cause), _) => {
                self.make_ready(key.clone(), cause);
                return Some(Duration::ZERO);
            }
            (_, None, wait) => self.enter(key, wait.map(|wait| KeyState::Sleeping { until: now + wait })),
        }
        wait
    }

    fn make_ready(&mut self, key: Key, cause: Cause) {
        self.tickets += 1;
        self.enter(&key, Some(KeyState::Ready { cause, ticket: self.tickets }));
    }

    /// Changes a key's state. Nothing else does, so `ready` and `timers` always agree with `entries`.
    fn enter(&mut self, key: &Key, state: Option<KeyState>) {
        let old = self.entries.remove(key);
        match old.as_ref().map(|entry| entry.state) {
            Some(KeyState::Ready { cause, ticket }) => drop(self.ready[cause as usize].remove(&ticket)),
            Some(KeyState::Sleeping { until } | KeyState::Penalized { until }) => {
                self.timers.remove(&(until, key.clone()));
            }
            Some(KeyState::Running { .. }) => self.running -= 1,
            None => {}
        }
        let Some(state) = state else { return };
        match state {
            KeyState::Ready { cause, ticket } => drop(self.ready[cause as usize].insert(ticket, key.clone())),
            KeyState::Sleeping { until } | KeyState::Penalized { until } => {
                self.timers.insert((until, key.clone()));
            }
            KeyState::Running { .. } => self.running += 1,
        }
        self.entries.insert(key.clone(), Entry { state, failures: old.map_or(0, |entry| entry.failures) });
    }
}

#[cfg(test)]
mod tests;
