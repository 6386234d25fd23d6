//! One controller's queue and polls. Versions of a plugin share it, so a swap loses no event and
//! cannot start a key that the previous version is still working on.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use davit_cluster::{Cause, Key, KeyState, Next, Queue};
use davit_contract::{Kind, ObjectRef};
use davit_sandbox::Fault;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::world::Polls;

/// Keeps a plugin from filling memory with keys of its own invention.
const MAX_WOKEN_KEYS: usize = 200_000;

#[derive(Default)]
pub struct Lane {
    work: Mutex<Work>,
    pub stirred: Notify,
    polls: Mutex<HashMap<Key, Polls>>,
    /// The cached objects that a key's calls may or may not have written.
    pub doubts: Mutex<HashMap<Key, Vec<ObjectRef>>>,
}

#[derive(Default)]
struct Work {
    queue: Queue,
    /// From when each key is due, and what woke it, unless a timer or the start did.
    due: HashMap<Key, (Instant, Option<Arc<str>>)>,
    started: HashMap<Key, Instant>,
}

/// A key whose call may start.
pub struct Turn {
    pub key: Key,
    pub cause: Cause,
    pub woken_by: Option<Arc<str>>,
    pub waited: Duration,
}

pub struct Load {
    pub depth: usize,
    pub additions: u64,
    /// How long each call in flight has been.
    pub running: Vec<Duration>,
}

impl Lane {
    pub fn name(plugin: &str, kind: &Kind) -> [String; 3] {
        [plugin, kind.group(), &kind.kind].map(str::to_owned)
    }

    pub fn push(&self, keys: impl IntoIterator<Item = Key>, cause: Cause, waker: Option<&str>) {
        let (mut work, now, waker) = (self.work.lock(), Instant::now(), waker.map(Arc::<str>::from));
        for key in keys {
            let (since, woken_by) = work.due.entry(key.clone()).or_insert((now, None));
            (*since, *woken_by) = (now.min(*since), woken_by.take().or(waker.clone()));
            work.queue.push(key, cause);
            self.stirred.notify_one();
        }
    }

    pub fn wake(&self, key: Key, waker: &str) -> Result<(), Fault> {
        if self.work.lock().queue.tracked() >= MAX_WOKEN_KEYS {
            return Err(Fault::Contract(format!("it woke a key while {MAX_WOKEN_KEYS} were queued")));
        }
        self.push([key], Cause::Change, Some(waker));
        Ok(())
    }

    pub fn forgive(&self) {
        self.work.lock().queue.forgive();
    }

    /// The error is when to ask again, if nothing stirs before.
    pub fn pop(&self, limit: usize) -> Result<Turn, Option<Instant>> {
        let (mut work, now) = (self.work.lock(), Instant::now());
        let (key, cause) = work.queue.pop(now, limit).ok_or_else(|| work.queue.next_deadline())?;
        let (since, woken_by) = work.due.remove(&key).unwrap_or((now, None));
        work.started.insert(key.clone(), now);
        Ok(Turn { key, cause, woken_by, waited: now.saturating_duration_since(since) })
    }

    /// Returns how long the key will sleep.
    pub fn finish(&self, key: &Key, next: Next) -> Option<Duration> {
        let (mut work, now) = (self.work.lock(), Instant::now());
        work.started.remove(key);
        let wait = work.queue.finish(key, next, now);
        if let Some(wait) = wait {
            work.due.entry(key.clone()).or_insert((now + wait, None));
        }
        self.stirred.notify_one();
        wait
    }

    /// Ends the polls of the key's previous call.
    pub fn replace_polls(&self, key: &Key, polls: Polls) {
        let mut all = self.polls.lock();
        if polls.is_empty() {
            all.remove(key)
        } else {
            all.insert(key.clone(), polls)
        };
    }

    pub fn load(&self) -> Load {
        let Work { queue, started, .. } = &*self.work.lock();
        Load {
            depth: queue.depth(),
            additions: queue.additions(),
            running: started.values().map(Instant::elapsed).collect(),
        }
    }

    /// What will lead to the key's next call.
    pub fn outlook(&self, key: &Key) -> String {
        let state = self.work.lock().queue.state(key);
        let seconds = |until: Instant| until.saturating_duration_since(Instant::now()).as_secs_f32().ceil();
        let mut outlook = match state {
            Some(KeyState::Ready { .. }) => "is about to look at it".into(),
            Some(KeyState::Running { .. }) => "is working on it".into(),
            Some(KeyState::Sleeping { until }) => format!("looks again in {}s, or on a change", seconds(until)),
            Some(KeyState::Held { until }) => format!("tries again in {}s", seconds(until)),
            None => "waits for a change".to_owned(),
        };
        let polls = self.polls.lock();
        outlook.extend(
            polls.get(key).into_iter().flatten().map(|((origin, path), _)| format!(", and polls {origin}{path}")),
        );
        outlook
    }
}
