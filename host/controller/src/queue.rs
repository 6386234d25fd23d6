//! One controller's work queue, with the BMC polls that feed it.
//!
//! The queue belongs to a plugin's name and not to its version. A swap of versions therefore loses no event, and
//! cannot start a key that the previous version is still working on.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use davit_cluster::{Key, KeyState, Requeue, WorkQueue};
use davit_contract::{Kind, ObjectRef};
use davit_services::{Cause, Fault};
use parking_lot::Mutex;
use tokio::sync::Notify;

/// `wake` fails once a queue has this many keys, so that a plugin cannot fill memory with keys that it invents.
const MAX_WOKEN_KEYS: usize = 200_000;

/// The polls that one key has asked for, by the BMC's origin and the resource's path.
pub type Polls = HashMap<(String, String), davit_redfish::Subscription>;

/// Identifies a controller across the versions of its plugin, and across the API versions of its kind.
#[derive(PartialEq, Eq, Hash)]
pub struct ControllerId {
    plugin: String,
    group: String,
    kind: String,
}

impl ControllerId {
    pub fn new(plugin: &str, kind: &Kind) -> Self {
        Self { plugin: plugin.into(), group: kind.group().into(), kind: kind.kind.to_string() }
    }
}

/// A [`WorkQueue`] that tasks can share, and that remembers why and since when each key is due.
#[derive(Default)]
pub struct ControllerQueue {
    work: Mutex<Work>,
    /// Wakes the dispatcher when a key is queued or a call ends.
    notify: Notify,
    polls: Mutex<HashMap<Key, Polls>>,
    /// For each key, the watched objects that its calls wrote to without getting a reply.
    unconfirmed_writes: Mutex<HashMap<Key, Vec<ObjectRef>>>,
}

#[derive(Default)]
struct Work {
    queue: WorkQueue,
    /// Since when each key is due, and which event queued it. A timer or the start leaves the event empty.
    due: HashMap<Key, (Instant, Option<Arc<str>>)>,
    /// When each running call began.
    started: HashMap<Key, Instant>,
}

/// A key whose call may start.
pub struct WorkItem {
    pub key: Key,
    pub cause: Cause,
    /// The event that queued the key, in words, for `davit explain`.
    pub woken_by: Option<Arc<str>>,
    /// How long the key was due before its call could start.
    pub waited: Duration,
}

/// A queue's figures, for the metrics.
pub struct QueueStats {
    pub depth: usize,
    pub additions: u64,
    /// How long each call in flight has been running.
    pub running: Vec<Duration>,
}

impl ControllerQueue {
    /// Queues the keys. `woken_by` describes the event that queued them.
    pub fn push(&self, keys: impl IntoIterator<Item = Key>, cause: Cause, woken_by: Option<&str>) {
        let (mut work, now, event) = (self.work.lock(), Instant::now(), woken_by.map(Arc::<str>::from));
        for key in keys {
            let (since, woken_by) = work.due.entry(key.clone()).or_insert((now, None));
            (*since, *woken_by) = (now.min(*since), woken_by.take().or(event.clone()));
            work.queue.push(key, cause);
            self.notify.notify_one();
        }
    }

    /// Queues a key that the plugin itself has named.
    pub(crate) fn wake(&self, key: Key, woken_by: &str) -> Result<(), Fault> {
        if self.work.lock().queue.tracked() >= MAX_WOKEN_KEYS {
            return Err(Fault::Contract(format!("it woke a key while {MAX_WOKEN_KEYS} were queued")));
        }
        self.push([key], Cause::Change, Some(woken_by));
        Ok(())
    }

    pub(crate) fn reset_backoff(&self) {
        self.work.lock().queue.reset_backoff();
    }

    /// Waits until a key is due and fewer than `limit` calls are running.
    pub(crate) async fn next(&self, limit: usize) -> WorkItem {
        loop {
            match self.pop(limit) {
                Ok(item) => return item,
                Err(deadline) => notified_or_due(&self.notify, deadline).await,
            }
        }
    }

    /// Ends the key's call, and returns how long the key will sleep.
    pub(crate) fn finish(&self, key: &Key, requeue: Requeue) -> Option<Duration> {
        let (mut work, now) = (self.work.lock(), Instant::now());
        work.started.remove(key);
        let wait = work.queue.finish(key, requeue, now);
        if let Some(wait) = wait {
            work.due.entry(key.clone()).or_insert((now + wait, None));
        }
        self.notify.notify_one();
        wait
    }

    /// Keeps the polls that the key's latest call asked for, and ends those of the call before.
    pub(crate) fn replace_polls(&self, key: &Key, polls: Polls) {
        let mut all = self.polls.lock();
        if polls.is_empty() {
            all.remove(key)
        } else {
            all.insert(key.clone(), polls)
        };
    }

    pub(crate) fn add_unconfirmed_writes(&self, key: Key, targets: impl IntoIterator<Item = ObjectRef>) {
        self.unconfirmed_writes.lock().entry(key).or_default().extend(targets);
    }

    pub(crate) fn take_unconfirmed_writes(&self, key: &Key) -> Vec<ObjectRef> {
        self.unconfirmed_writes.lock().remove(key).unwrap_or_default()
    }

    pub fn stats(&self) -> QueueStats {
        let Work { queue, started, .. } = &*self.work.lock();
        QueueStats {
            depth: queue.depth(),
            additions: queue.additions(),
            running: started.values().map(Instant::elapsed).collect(),
        }
    }

    /// Says what will lead to the key's next call, as the rest of a sentence that starts with the plugin's name.
    pub fn outlook(&self, key: &Key) -> String {
        let state = self.work.lock().queue.state(key);
        let seconds = |until: Instant| until.saturating_duration_since(Instant::now()).as_secs_f32().ceil();
        let mut outlook = match state {
            Some(KeyState::Ready { .. }) => "is about to look at it".into(),
            Some(KeyState::Running { .. }) => "is working on it".into(),
            Some(KeyState::Sleeping { until }) => format!("looks again in {}s, or on a change", seconds(until)),
            Some(KeyState::Penalized { until }) => format!("tries again in {}s", seconds(until)),
            None => "waits for a change".to_owned(),
        };
        let polls = self.polls.lock();
        outlook.extend(
            polls.get(key).into_iter().flatten().map(|((origin, path), _)| format!(", and polls {origin}{path}")),
        );
        outlook
    }

    /// If no key can start, the error is the time of the next timer.
    fn pop(&self, limit: usize) -> Result<WorkItem, Option<Instant>> {
        let (mut work, now) = (self.work.lock(), Instant::now());
        let (key, cause) = work.queue.pop(now, limit).ok_or_else(|| work.queue.next_deadline())?;
        let (since, woken_by) = work.due.remove(&key).unwrap_or((now, None));
        work.started.insert(key.clone(), now);
        Ok(WorkItem { key, cause, woken_by, waited: now.saturating_duration_since(since) })
    }
}

/// Waits for a notification, or for the deadline if there is one.
pub async fn notified_or_due(notify: &Notify, deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => drop(tokio::time::timeout_at(deadline.into(), notify.notified()).await),
        None => notify.notified().await,
    }
}
