//! One controller's work queue, with the BMC polls that feed it.
//!
//! The queue belongs to a plugin's name and not to its version. A swap of versions therefore loses no event, and
//! cannot start a key that the previous version is still working on.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    num::NonZeroUsize,
    sync::Arc,
    time::{Duration, Instant},
};

use davit_cluster::{Key, KeyState, Requeue, WorkQueue};
use davit_contract::{Kind, ObjectRef};
use davit_services::{Cause, Fault, Outcome};
use lru::LruCache;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::pacing::{Changes, Ending, Pacing};

/// `wake` fails once a queue has this many keys, so that a plugin cannot fill memory with keys that it invents.
const MAX_WOKEN_KEYS: usize = 200_000;
/// The most keys that have no object and keep their polls. No deletion ends those, so the oldest make way.
const MAX_POLLING_STRAYS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();
/// A call that meets more events than this counts as having met somebody else's.
const MAX_EVENTS_PER_CALL: usize = 2048;

/// The polls that one key has asked for, each with its URL. They are few, and a map would take several times the memory.
pub type Polls = Vec<(String, davit_redfish::Subscription)>;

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
    polls: Mutex<AllPolls>,
    /// For each key, the watched objects that its calls wrote to without getting a reply.
    unconfirmed_writes: Mutex<HashMap<Key, Vec<ObjectRef>>>,
}

#[derive(Default)]
struct Work {
    queue: WorkQueue,
    /// Since when each key is due, and which event queued it. A timer or the start leaves the event empty.
    due: BTreeMap<Key, (Instant, Option<Arc<str>>)>,
    running: HashMap<Key, RunningCall>,
    pacing: Pacing,
}

/// A call in flight, and the changes that have come for its key.
struct RunningCall {
    started: Instant,
    /// The resourceVersions that the call's writes have made.
    written: HashSet<u64>,
    /// The resourceVersions of the events. The watch can show a write before its reply does, so they are sorted out later.
    events: HashSet<u64>,
    changes: Changes,
}

/// Where a change comes from.
#[derive(Clone, Copy)]
pub enum ChangeSource<'a> {
    /// An object has reached this resourceVersion.
    Version(u64),
    /// The call for this key has asked for it.
    Call(&'a Key),
    Other,
}

struct AllPolls {
    of_objects: HashMap<Key, Polls>,
    of_strays: LruCache<Key, Polls>,
}

impl Default for AllPolls {
    fn default() -> Self {
        Self { of_objects: HashMap::new(), of_strays: LruCache::new(MAX_POLLING_STRAYS) }
    }
}

impl Work {
    fn push(&mut self, key: Key, cause: Cause, source: ChangeSource, now: Instant) {
        match (self.running.get_mut(&key), source) {
            _ if cause != Cause::Change => self.queue.push(key, cause),
            (Some(call), ChangeSource::Version(version)) if call.events.len() < MAX_EVENTS_PER_CALL => {
                call.events.insert(version);
            }
            (Some(call), ChangeSource::Call(caller)) if *caller == key => call.changes.by_the_call = true,
            (Some(call), _) => call.changes.by_others = true,
            (None, _) => self.queue.push_at(key.clone(), self.pacing.on_change(&key, now), now),
        }
    }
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
        self.push_from(ChangeSource::Other, keys, cause, woken_by);
    }

    pub(crate) fn push_from(
        &self,
        source: ChangeSource,
        keys: impl IntoIterator<Item = Key>,
        cause: Cause,
        woken_by: Option<&str>,
    ) {
        let (mut work, now, event) = (self.work.lock(), Instant::now(), woken_by.map(Arc::<str>::from));
        for key in keys {
            let (since, woken_by) = work.due.entry(key.clone()).or_insert((now, None));
            (*since, *woken_by) = (now.min(*since), woken_by.take().or(event.clone()));
            work.push(key, cause, source, now);
            self.notify.notify_one();
        }
    }

    /// Queues a key that the plugin itself has named.
    pub(crate) fn wake(&self, key: Key, source: ChangeSource, woken_by: &str) -> Result<(), Fault> {
        if self.work.lock().queue.tracked() >= MAX_WOKEN_KEYS {
            return Err(Fault::Contract(format!("it woke a key while {MAX_WOKEN_KEYS} were queued")));
        }
        self.push_from(source, [key], Cause::Change, Some(woken_by));
        Ok(())
    }

    pub(crate) fn reset_backoff(&self) {
        let mut work = self.work.lock();
        work.queue.reset_backoff();
        work.pacing = Pacing::default();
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

    /// Notes that the key's call has made this resourceVersion, so that its event does not count as news.
    pub(crate) fn note_write(&self, key: &Key, version: u64) {
        self.work.lock().running.get_mut(key).into_iter().for_each(|call| _ = call.written.insert(version));
    }

    /// Ends the key's call, and returns how long the key will sleep.
    pub(crate) fn finish(&self, key: &Key, result: &Result<Outcome, Fault>) -> Option<Duration> {
        let (work, now) = (&mut *self.work.lock(), Instant::now());
        let RunningCall { written, events, changes, .. } = work.running.remove(key)?;
        let changes = Changes {
            by_the_call: changes.by_the_call || !events.is_disjoint(&written),
            by_others: changes.by_others || !events.is_subset(&written),
        };
        work.queue.finish(key, Requeue::after_call(result), now);
        if let Some(not_before) = work.pacing.after_call(key, Ending::of(result), changes, now) {
            work.queue.push_at(key.clone(), not_before, now);
        }
        self.notify.notify_one();
        match work.queue.state(key)? {
            KeyState::Sleeping { until } | KeyState::Penalized { until } => {
                work.due.insert(key.clone(), (until, None));
                Some(until - now)
            }
            KeyState::Ready { .. } | KeyState::Running { .. } => Some(Duration::ZERO),
        }
    }

    /// Keeps the polls that the key's latest call asked for, and ends those of the call before.
    pub(crate) fn replace_polls(&self, key: &Key, mut polls: Polls, has_object: bool) {
        polls.shrink_to_fit();
        let mut all = self.polls.lock();
        let _ended = (all.of_objects.remove(key), all.of_strays.pop(key));
        match (polls.is_empty(), has_object) {
            (true, _) => None,
            (false, true) => all.of_objects.insert(key.clone(), polls),
            (false, false) => all.of_strays.put(key.clone(), polls),
        };
    }

    pub(crate) fn add_unconfirmed_writes(&self, key: Key, targets: impl IntoIterator<Item = ObjectRef>) {
        self.unconfirmed_writes.lock().entry(key).or_default().extend(targets);
    }

    pub(crate) fn take_unconfirmed_writes(&self, key: &Key) -> Vec<ObjectRef> {
        self.unconfirmed_writes.lock().remove(key).unwrap_or_default()
    }

    pub fn stats(&self) -> QueueStats {
        let Work { queue, running, .. } = &*self.work.lock();
        QueueStats {
            depth: queue.depth(),
            additions: queue.additions(),
            running: running.values().map(|call| call.started.elapsed()).collect(),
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
        let own = polls.of_objects.get(key).or(polls.of_strays.peek(key)).into_iter().flatten();
        outlook.extend(own.map(|(url, _)| format!(", and polls {url}")));
        outlook
    }

    /// If no key can start, the error is the time of the next timer.
    fn pop(&self, limit: usize) -> Result<WorkItem, Option<Instant>> {
        let (mut work, now) = (self.work.lock(), Instant::now());
        let (key, cause) = work.queue.pop(now, limit).ok_or_else(|| work.queue.next_deadline())?;
        let (since, woken_by) = work.due.remove(&key).unwrap_or((now, None));
        let changes = Changes { by_the_call: false, by_others: false };
        let call = RunningCall { started: now, written: HashSet::new(), events: HashSet::new(), changes };
        work.running.insert(key.clone(), call);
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
