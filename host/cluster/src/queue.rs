//! One controller's work: which key runs next. No I/O, and no clock of its own.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::{Duration, Instant},
};

use crate::Key;

const FIRST_RETRY: Duration = Duration::from_millis(10);
const FIRST_HOLD: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(120);
/// Keeps a plugin that always asks to be called again from spinning.
const MIN_TIMER: Duration = Duration::from_millis(10);
const MAX_TIMER: Duration = Duration::from_secs(7 * 24 * 3600);
/// One turn in this many goes to whatever has waited longest, so changes cannot starve a resync.
const OLDEST_FIRST_EVERY: u64 = 8;

/// Why a key is due, from least to most urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Start,
    Timer,
    Change,
}

/// What a finished call asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// Wait for a change.
    Idle,
    After(Duration),
    /// Back off for at least this long, unless something changes.
    Retry(Duration),
    /// The plugin misbehaved: back off whatever changes, and pause the other keys briefly.
    Hold,
}

#[derive(Clone, Copy)]
pub enum State {
    Ready { cause: Cause, ticket: u64 },
    Running { again: Option<Cause> },
    Sleeping { until: Instant },
    Held { until: Instant },
}

struct Slot {
    state: State,
    failures: u32,
}

#[derive(Default)]
pub struct Queue {
    slots: HashMap<Key, Slot>,
    /// By cause, in order of arrival.
    ready: [BTreeMap<u64, Key>; 3],
    timers: BTreeSet<(Instant, Key)>,
    paused_until: Option<Instant>,
    running: usize,
    tickets: u64,
    turns: u64,
}

impl Queue {
    /// How many keys are waiting, sleeping or running.
    pub fn tracked(&self) -> usize {
        self.slots.len()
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

    /// None for a key that waits for a change.
    pub fn state(&self, key: &Key) -> Option<State> {
        self.slots.get(key).map(|slot| slot.state)
    }

    pub fn push(&mut self, key: Key, cause: Cause) {
        match self.slots.get_mut(&key).map(|slot| &mut slot.state) {
            Some(State::Running { again }) => *again = Some(cause).max(*again),
            Some(State::Ready { cause: queued, .. }) if *queued >= cause => {}
            Some(State::Held { .. }) => {}
            Some(State::Ready { .. } | State::Sleeping { .. }) | None => self.make_ready(key, cause),
        }
    }

    /// Drops a key that is waiting for its turn.
    pub fn withdraw(&mut self, key: &Key) {
        if matches!(self.slots.get(key), Some(Slot { state: State::Ready { .. }, .. })) {
            self.enter(key, None);
        }
    }

    /// A new plugin version does not inherit the old one's penalties.
    pub fn forgive(&mut self) {
        self.paused_until = None;
        self.slots.values_mut().for_each(|slot| slot.failures = 0);
        let held = self.slots.iter().filter(|(_, slot)| matches!(slot.state, State::Held { .. }));
        for key in held.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.make_ready(key, Cause::Timer);
        }
    }

    /// Starts the next call, if fewer than `limit` run. A quarter of those is kept for changes.
    pub fn pop(&mut self, now: Instant, limit: usize) -> Option<(Key, Cause)> {
        while let Some((_, key)) = self.timers.first().filter(|(due, _)| *due <= now) {
            self.make_ready(key.clone(), Cause::Timer);
        }
        self.paused_until = self.paused_until.filter(|until| *until > now);
        if self.paused_until.is_some() || self.running >= limit {
            return None;
        }
        let has_room = |cause: &Cause| *cause == Cause::Change || self.running < limit - limit / 4;
        let mut heads = [Cause::Change, Cause::Timer, Cause::Start]
            .into_iter()
            .filter(has_room)
            .filter_map(|cause| Some((*self.ready[cause as usize].first_key_value()?.0, cause)));
        let (ticket, cause) =
            if (self.turns + 1).is_multiple_of(OLDEST_FIRST_EVERY) { heads.min() } else { heads.next() }?;
        let key = self.ready[cause as usize][&ticket].clone();
        self.enter(&key, Some(State::Running { again: None }));
        self.turns += 1;
        Some((key, cause))
    }

    /// When `pop` should be tried again if nothing else happens.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.paused_until.or(self.timers.first().map(|(due, _)| *due))
    }

    /// Ends a call. Returns how long the key will sleep.
    pub fn finish(&mut self, key: &Key, next: Next, now: Instant) -> Option<Duration> {
        let Some(Slot { state: State::Running { again }, failures }) = self.slots.get_mut(key) else { return None };
        let backoff = |first: Duration| first.saturating_mul(1 << (*failures).min(20)).min(MAX_BACKOFF);
        let wait = match next {
            Next::Idle => None,
            Next::After(wait) => Some(wait.clamp(MIN_TIMER, MAX_TIMER)),
            Next::Retry(at_least) => Some(backoff(FIRST_RETRY).max(at_least.min(MAX_TIMER))),
            Next::Hold => Some(backoff(FIRST_HOLD)),
        };
        *failures = if matches!(next, Next::Retry(_) | Next::Hold) { failures.saturating_add(1) } else { 0 };
        match (next, *again, wait) {
            (Next::Hold, _, Some(wait)) => {
                self.paused_until = Some(now + FIRST_HOLD);
                self.enter(key, Some(State::Held { until: now + wait }));
            }
            (_, Some(cause), _) => {
                self.make_ready(key.clone(), cause);
                return Some(Duration::ZERO);
            }
            (_, None, wait) => self.enter(key, wait.map(|wait| State::Sleeping { until: now + wait })),
        }
        wait
    }

    fn make_ready(&mut self, key: Key, cause: Cause) {
        self.tickets += 1;
        self.enter(&key, Some(State::Ready { cause, ticket: self.tickets }));
    }

    /// The only place that changes a key's state, so the lists always agree with the slots.
    fn enter(&mut self, key: &Key, state: Option<State>) {
        let old = self.slots.remove(key);
        match old.as_ref().map(|slot| slot.state) {
            Some(State::Ready { cause, ticket }) => drop(self.ready[cause as usize].remove(&ticket)),
            Some(State::Sleeping { until } | State::Held { until }) => drop(self.timers.remove(&(until, key.clone()))),
            Some(State::Running { .. }) => self.running -= 1,
            None => {}
        }
        let Some(state) = state else { return };
        match state {
            State::Ready { cause, ticket } => drop(self.ready[cause as usize].insert(ticket, key.clone())),
            State::Sleeping { until } | State::Held { until } => drop(self.timers.insert((until, key.clone()))),
            State::Running { .. } => self.running += 1,
        }
        self.slots.insert(key.clone(), Slot { state, failures: old.map_or(0, |slot| slot.failures) });
    }
}

#[cfg(test)]
mod tests;
