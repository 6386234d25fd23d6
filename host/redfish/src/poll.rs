//! Polls resources and tells subscribers of changes.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;
use std::time::Duration;

use davit_address::Link;
use davit_supervise::contain;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    cache::Freshness,
    error::{Error, UnreachableReason},
    field_lists::{FieldLists, Fields},
    lru::StampedReply,
    read::Reader,
    response::Reply,
    tasks::Tasks,
};

const MIN_INTERVAL: Duration = Duration::from_millis(50);
/// The pause after an early poll, so that a flood of events is no flood of requests.
const REFRESH_PAUSE: Duration = Duration::from_millis(500);
const MAX_INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);

/// Keeps a resource polled until it is dropped.
#[must_use = "polling stops when the subscription is dropped"]
pub struct Subscription {
    /// The registration to remove on drop, or `None` for a path that cannot be polled.
    active: Option<(Arc<Poller>, Link, Arc<Subscriber>)>,
}

/// Polls resources for one client.
pub(crate) struct Poller {
    /// The polled resources. Each has one task, and only that task removes the entry.
    polls: Mutex<HashMap<Link, Poll>>,
    /// The instant that the ticks of all polls in the fleet are counted from.
    started: Instant,
    pub field_lists: Arc<FieldLists>,
    tasks: Tasks,
}

#[derive(Default)]
struct Poll {
    subscribers: Vec<Arc<Subscriber>>,
    signals: Arc<Signals>,
}

#[derive(Default)]
struct Signals {
    /// The interval has changed.
    reschedule: Notify,
    /// The resource is to be polled early.
    refresh: Notify,
}

pub(crate) struct Subscriber {
    interval: Duration,
    fields: Fields,
    last: Mutex<Observation>,
    on_change: Box<dyn Fn() + Send + Sync>,
}

/// The result of a poll, reduced to what one subscriber cares about. The body is hashed, so that none is kept.
#[derive(Clone, Copy, PartialEq)]
enum Observation {
    Reply { status: u16, digest: u64 },
    Failure(Option<UnreachableReason>),
}

impl Observation {
    fn of(reply: &Reply, json: Option<&Value>, fields: &[String]) -> Self {
        let digest = match json {
            // An error's text can differ in every reply, as when it has a reference number.
            _ if reply.status >= 400 => 0,
            None => digest(&reply.body),
            Some(json) if fields.is_empty() => digest(json),
            Some(json) => digest(fields.iter().map(|field| json.pointer(field)).collect::<Vec<_>>()),
        };
        Self::Reply { status: reply.status, digest }
    }
}

impl Subscriber {
    pub fn new(interval: Duration, fields: Fields, seen: &Reply, on_change: Box<dyn Fn() + Send + Sync>) -> Self {
        let last = Mutex::new(Observation::of(seen, parse(seen).as_ref(), &fields));
        Self { interval: interval.clamp(MIN_INTERVAL, MAX_INTERVAL), fields, last, on_change }
    }

    /// Records the outcome of a poll, and returns whether it differs from the last, so each change is reported once.
    fn observe(&self, outcome: &Result<StampedReply, Error>, json: Option<&Value>) -> bool {
        let now = match outcome {
            Ok(stamped) => Observation::of(&stamped.reply, json, &self.fields),
            Err(error) => Observation::Failure(error.cause()),
        };
        std::mem::replace(&mut *self.last.lock(), now) != now
    }
}

impl Subscription {
    /// Returns a subscription that polls nothing.
    pub(crate) fn inert() -> Self {
        Self { active: None }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        if let Some((poller, link, subscriber)) = &self.active
            && let Some(poll) = poller.polls.lock().get_mut(link)
        {
            poll.update(|subscribers| subscribers.retain(|other| !Arc::ptr_eq(other, subscriber)));
        }
    }
}

impl Poll {
    fn interval(&self) -> Option<Duration> {
        self.subscribers.iter().map(|subscriber| subscriber.interval).min()
    }

    /// Changes the subscribers, and reschedules the task only if the interval changes. Renewing a subscription thus
    /// does not move the next poll.
    fn update(&mut self, change: impl FnOnce(&mut Vec<Arc<Subscriber>>)) {
        let before = self.interval();
        change(&mut self.subscribers);
        if self.interval() != before {
            self.signals.reschedule.notify_one();
        }
    }
}

impl Poller {
    pub fn new(started: Instant, field_lists: Arc<FieldLists>, tasks: Tasks) -> Self {
        Self { polls: Mutex::default(), started, field_lists, tasks }
    }

    /// Adds a subscriber to a resource, and starts polling the resource with `reader` if nobody polls it yet.
    pub fn subscribe(self: &Arc<Self>, reader: &Arc<Reader>, link: Link, subscriber: Subscriber) -> Subscription {
        let subscriber = Arc::new(subscriber);
        let mut polls = self.polls.lock();
        let poll = polls.entry(link.clone()).or_insert_with(|| {
            self.tasks.spawn_until_shutdown(run(self.clone(), reader.clone(), link.clone()));
            Poll::default()
        });
        poll.update(|subscribers| subscribers.push(subscriber.clone()));
        Subscription { active: Some((self.clone(), link, subscriber)) }
    }

    /// Polls every resource early, and returns whether there is any.
    pub fn refresh(&self) -> bool {
        self.polls.lock().values().inspect(|poll| poll.signals.refresh.notify_one()).count() > 0
    }

    /// Returns a poll's interval and its signals. Removes the poll once nobody subscribes.
    fn schedule(&self, link: &Link) -> Option<(Duration, Arc<Signals>)> {
        let mut polls = self.polls.lock();
        let poll = polls.get(link)?;
        let schedule = poll.interval().map(|interval| (interval, poll.signals.clone()));
        if schedule.is_none() {
            polls.remove(link);
        }
        schedule
    }

    fn subscribers(&self, link: &Link) -> Vec<Arc<Subscriber>> {
        self.polls.lock().get(link).map(|poll| poll.subscribers.clone()).unwrap_or_default()
    }
}

async fn run(poller: Arc<Poller>, reader: Arc<Reader>, link: Link) {
    let phase = digest((&reader.device.origin, &link));
    let mut next_refresh = Instant::now();
    while let Some((interval, signals)) = poller.schedule(&link) {
        let running_for = poller.started.elapsed();
        let tick = Instant::now() + until_next_tick(running_for, interval, phase);
        let refresh = async {
            sleep_until(next_refresh).await;
            signals.refresh.notified().await;
        };
        tokio::select! {
            biased;
            () = sleep_until(tick) => {}
            () = signals.reschedule.notified() => continue,
            () = refresh => next_refresh = Instant::now() + REFRESH_PAUSE,
        }
        // A panic loses one poll. It must not end the task, whose entry would then stay and never be polled.
        if let Ok(Some(wait)) = contain(Box::pin(poll_once(&poller, &reader, &link))).await {
            sleep(wait).await;
        }
    }
}

/// Reads the resource and wakes the subscribers for which it changed. Returns the wait that a busy BMC asked for.
async fn poll_once(poller: &Poller, reader: &Reader, link: &Link) -> Option<Duration> {
    let outcome = reader.read(link, Freshness::within(Duration::ZERO)).await;
    let json = outcome.as_ref().ok().and_then(|stamped| parse(&stamped.reply));
    let mut changed = poller.subscribers(link);
    changed.retain(|subscriber| subscriber.observe(&outcome, json.as_ref()));

    // The cache is invalidated before subscribers are woken, so that they read the new state.
    match &outcome {
        _ if changed.is_empty() => {}
        Ok(stamped) => reader.cache.invalidate_all_but(link, stamped),
        Err(_) => reader.cache.device().invalidate(),
    }
    changed.iter().for_each(|subscriber| (subscriber.on_change)());
    match outcome {
        Err(Error::Unreachable { cause: UnreachableReason::Busy, retry_after, .. }) => Some(retry_after),
        _ => None,
    }
}

/// Returns the time until the next poll. Polls fall on a fixed grid offset by `phase`, which does not depend on when
/// the subscription was made.
fn until_next_tick(running_for: Duration, interval: Duration, phase: u64) -> Duration {
    let past_tick = (running_for.as_nanos() + u128::from(phase)) % interval.as_nanos();
    interval - Duration::from_nanos_u128(past_tick)
}

fn parse(reply: &Reply) -> Option<Value> {
    serde_json::from_slice(&reply.body).ok()
}

fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
