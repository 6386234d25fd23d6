//! Polls resources and tells subscribers of changes.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    Error, Link, Reply, UnreachableReason,
    cache::{Freshness, Reading},
    client::Client,
};

const MIN_INTERVAL: Duration = Duration::from_millis(50);
const MAX_INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);

/// Keeps a resource polled until it is dropped.
#[must_use = "polling stops when the subscription is dropped"]
pub struct Subscription {
    /// `None` for a path that cannot be polled.
    active: Option<(Arc<Client>, Link, Arc<Subscriber>)>,
}

/// A client's polled resources. Each has a task, which alone removes the entry.
#[derive(Default)]
pub(crate) struct Polls(Mutex<HashMap<Link, Poll>>);

#[derive(Default)]
struct Poll {
    subscribers: Vec<Arc<Subscriber>>,
    reschedule: Arc<Notify>,
}

pub(crate) struct Subscriber {
    interval: Duration,
    fields: Vec<String>,
    last: Mutex<Observation>,
    on_change: Box<dyn Fn() + Send + Sync>,
}

/// What a subscriber can tell apart. A digest, so that no body is kept.
#[derive(Clone, Copy, PartialEq)]
enum Observation {
    Reply { status: u16, digest: u64 },
    Failure(Option<UnreachableReason>),
}

impl Observation {
    fn of(reply: &Reply, json: Option<&Value>, fields: &[String]) -> Self {
        let digest = match json {
            None => digest(&reply.body),
            Some(json) if fields.is_empty() => digest(json),
            Some(json) => digest(fields.iter().map(|field| json.pointer(field)).collect::<Vec<_>>()),
        };
        Self::Reply { status: reply.status, digest }
    }
}

impl Subscriber {
    pub fn new(interval: Duration, fields: Vec<String>, seen: &Reply, on_change: Box<dyn Fn() + Send + Sync>) -> Self {
        let last = Mutex::new(Observation::of(seen, parse(seen).as_ref(), &fields));
        Self { interval: interval.clamp(MIN_INTERVAL, MAX_INTERVAL), fields, last, on_change }
    }

    /// Returns whether this differs from the last, so each change is reported once.
    fn observe(&self, outcome: &Result<Reading, Error>, json: Option<&Value>) -> bool {
        let now = match outcome {
            Ok(reading) => Observation::of(&reading.reply, json, &self.fields),
            Err(error) => Observation::Failure(error.cause()),
        };
        std::mem::replace(&mut *self.last.lock(), now) != now
    }
}

impl Subscription {
    pub(crate) fn inert() -> Self {
        Self { active: None }
    }

    pub(crate) fn start(client: &Arc<Client>, link: Link, subscriber: Subscriber) -> Self {
        let subscriber = Arc::new(subscriber);
        let mut polls = client.polls.0.lock();
        let poll = polls.entry(link.clone()).or_insert_with(|| {
            client.fleet().spawn_until_shutdown(run(client.clone(), link.clone()));
            Poll::default()
        });
        poll.update(|subscribers| subscribers.push(subscriber.clone()));
        Self { active: Some((client.clone(), link, subscriber)) }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        if let Some((client, link, subscriber)) = &self.active
            && let Some(poll) = client.polls.0.lock().get_mut(link)
        {
            poll.update(|subscribers| subscribers.retain(|other| !Arc::ptr_eq(other, subscriber)));
        }
    }
}

impl Poll {
    fn interval(&self) -> Option<Duration> {
        self.subscribers.iter().map(|subscriber| subscriber.interval).min()
    }

    /// Disturbs the task only if the interval changes, which renewing a subscription does not do.
    fn update(&mut self, change: impl FnOnce(&mut Vec<Arc<Subscriber>>)) {
        let before = self.interval();
        change(&mut self.subscribers);
        if self.interval() != before {
            self.reschedule.notify_one();
        }
    }
}

impl Polls {
    /// The interval to keep and the signal that it changed, or `None` once nobody subscribes.
    fn schedule(&self, link: &Link) -> Option<(Duration, Arc<Notify>)> {
        let mut polls = self.0.lock();
        let poll = polls.get(link)?;
        let schedule = poll.interval().map(|interval| (interval, poll.reschedule.clone()));
        if schedule.is_none() {
            polls.remove(link);
        }
        schedule
    }

    fn subscribers(&self, link: &Link) -> Vec<Arc<Subscriber>> {
        self.0.lock().get(link).map(|poll| poll.subscribers.clone()).unwrap_or_default()
    }
}

async fn run(client: Arc<Client>, link: Link) {
    let phase = digest((client.origin(), &link));
    while let Some((interval, reschedule)) = client.polls.schedule(&link) {
        let running_for = client.fleet().started.elapsed();
        let tick = Instant::now() + until_next_tick(running_for, interval, phase);
        tokio::select! {
            biased;
            () = sleep_until(tick) => {}
            () = reschedule.notified() => continue,
        }
        if let Some(wait) = Box::pin(poll_once(&client, &link)).await {
            sleep(wait).await;
        }
    }
}

/// Returns the wait that a busy BMC asked for.
async fn poll_once(client: &Arc<Client>, link: &Link) -> Option<Duration> {
    let outcome = client.read(link, Freshness::within(Duration::ZERO)).await;
    let json = outcome.as_ref().ok().and_then(|reading| parse(&reading.reply));
    let mut changed = client.polls.subscribers(link);
    changed.retain(|subscriber| subscriber.observe(&outcome, json.as_ref()));

    // The cache goes first, so that whoever wakes reads the new state.
    match &outcome {
        _ if changed.is_empty() => {}
        Ok(reading) => client.outdate_all_but(link, reading),
        Err(_) => client.device.outdate(),
    }
    changed.iter().for_each(|subscriber| (subscriber.on_change)());
    match outcome {
        Err(Error::Unreachable { cause: UnreachableReason::Busy, retry_after, .. }) => Some(retry_after),
        _ => None,
    }
}

/// Ticks fall on a fixed grid, offset by `phase`, whenever the subscription was made.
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
