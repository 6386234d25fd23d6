//! Limits how often the operator may reset a machine or write an object while no person changes anything.

use std::{collections::BTreeMap, time::Duration};

use davit_contract::ObjectRef;

use super::{Machine, request::Request};

const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);
/// The most resets of one machine in a day. A flow with several steps and all its repairs needs fewer.
const RESETS: usize = 60;
/// The most writes to one object in an hour.
const WRITES: usize = 400;

#[derive(Default)]
struct Counter {
    since: Duration,
    count: usize,
}

impl Counter {
    /// Counts one event, and returns whether it is the first to exceed the limit in this window.
    fn add(&mut self, now: Duration, window: Duration, limit: usize) -> bool {
        if self.count == 0 || now >= self.since + window {
            *self = Self { since: now, count: 0 };
        }
        self.count += 1;
        self.count == limit + 1
    }
}

pub struct Budget {
    repeat_limit: usize,
    repeats: BTreeMap<(Machine, Request), Counter>,
    resets: BTreeMap<Machine, Counter>,
    writes: BTreeMap<ObjectRef, Counter>,
}

impl Budget {
    pub fn new(power_budget: usize) -> Self {
        // One day of this count can overlap two days of the operator's, and each allows a first try and its repeats.
        let repeat_limit = 2 * (power_budget + 1);
        Self { repeat_limit, repeats: BTreeMap::new(), resets: BTreeMap::new(), writes: BTreeMap::new() }
    }

    pub fn refill(&mut self) {
        self.repeats.clear();
        self.resets.clear();
        self.writes.clear();
    }

    /// Resets the machine's repeat counts, because a request that follows an edit of its maintenance is no repeat.
    pub fn note_new_wish(&mut self, machine: Machine) {
        self.repeats.retain(|(counted, _), _| *counted != machine);
    }

    /// Counts a request to a machine, and returns a violation if it is the first over a limit.
    pub fn spend_on_machine(&mut self, machine: Machine, request: Request, now: Duration) -> Option<String> {
        if matches!(request, Request::BootOverride | Request::BootOrder | Request::Firmware) {
            return None;
        }
        let repeats = self.repeats.entry((machine, request)).or_default().add(now, DAY, self.repeat_limit);
        let resets = self.resets.entry(machine).or_default().add(now, DAY, RESETS);
        let repeated = repeats.then(|| format!("got more than {} of {request:?} for one wish", self.repeat_limit));
        repeated.or_else(|| resets.then(|| format!("got more than {RESETS} resets in a day")))
    }

    /// Counts a write to an object, and returns a violation if it is the first over the limit.
    pub fn spend_on_object(&mut self, target: &ObjectRef, now: Duration) -> Option<String> {
        let is_spent = self.writes.entry(target.clone()).or_default().add(now, HOUR, WRITES);
        is_spent.then(|| format!("{target} was written more than {WRITES} times in an hour"))
    }
}
