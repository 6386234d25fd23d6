//! Merges and limits the Kubernetes Events that plugins create, with client-go's numbers. It does no I/O.

use std::{
    collections::HashSet,
    hash::{BuildHasher, RandomState},
    num::NonZeroUsize,
    time::{Duration, Instant},
};

use davit_contract::{Change, Kind, ObjectRef, PatchOptions, Write};
use lru::LruCache;
use serde_json::{Value, json};

const CORE_EVENT: Kind = Kind::new("v1", "Event");
const NEWER_EVENT: Kind = Kind::new("events.k8s.io/v1", "Event");

/// The Events of one plugin and type about one object: a burst, and the time after which one more may follow.
const PER_OBJECT: (u32, Duration) = (25, Duration::from_secs(300));
/// The same for all Events of a plugin and type, since a plugin could invent objects to write about.
const PER_PLUGIN: (u32, Duration) = (1000, Duration::from_millis(50));
/// From this many different messages on, Events with the same object and reason are combined into one.
const MAX_MESSAGES: usize = 10;
/// The messages are counted anew after this much time without such an Event.
const QUIET_PERIOD: Duration = Duration::from_secs(600);
const MAX_REMEMBERED: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

pub fn is_creation(write: &Write) -> bool {
    matches!(write.change, Change::Create(_)) && [CORE_EVENT, NEWER_EVENT].contains(&write.target.kind)
}

/// What to send for an Event that a plugin wants to create.
#[derive(Debug, PartialEq)]
pub enum Plan {
    /// Send the creation, and then pass the series to [`EventCorrelator::created`].
    Create(Write, Series),
    /// Send this patch, which counts the Event on an earlier one.
    Count(Write),
    /// The plugin has created this very Event already.
    Exists,
    /// The Event is beyond a limit.
    Drop,
}

/// Identifies the Events that are counted as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Series(u64);

/// The Event that stands for a series.
struct Stored {
    event: ObjectRef,
    count: u64,
    /// The name under which the plugin has last asked for it, and when that was passed on.
    asked_as: String,
    sent_at: Instant,
}

/// What is remembered of one plugin's Events. The keys are hashes, so that a plugin cannot choose their size.
pub struct EventCorrelator {
    hasher: RandomState,
    /// For each bucket, the time at which it will be full again.
    object_buckets: LruCache<u64, Instant>,
    /// The bucket of Normal Events, and that of warnings, which a busy fleet must not crowd out.
    plugin_buckets: [Instant; 2],
    /// For each object and reason, the different messages and the time of the latest.
    messages: LruCache<u64, (HashSet<u64>, Instant)>,
    stored: LruCache<Series, Stored>,
}

impl EventCorrelator {
    pub fn new(now: Instant) -> Self {
        Self {
            hasher: RandomState::new(),
            object_buckets: LruCache::sparse(MAX_REMEMBERED),
            plugin_buckets: [now; 2],
            messages: LruCache::sparse(MAX_REMEMBERED),
            stored: LruCache::sparse(MAX_REMEMBERED),
        }
    }

    pub fn plan(&mut self, target: ObjectRef, mut event: Value, now: Instant) -> Plan {
        let is_core = target.kind == CORE_EVENT;
        let about = &event[if is_core { "involvedObject" } else { "regarding" }];
        let object = self.hasher.hash_one((["kind", "namespace", "name", "uid"].map(|it| &about[it]), &event["type"]));
        let similar = self.hasher.hash_one((object, &event["reason"]));
        let exact = self.hasher.hash_one((similar, &event["message"]));
        let is_combined = is_core && self.count_message(similar, exact, now) >= MAX_MESSAGES;
        if is_combined {
            let message = event["message"].as_str().unwrap_or_default();
            event["message"] = json!(format!("(combined from similar events): {message}"));
        }
        let series = Series(if is_combined { similar } else { exact });
        let earlier = self.stored.get_mut(&series).filter(|_| is_core);
        // The API server deletes an Event after an hour, so one that is still asked for is renewed.
        if earlier.as_ref().is_some_and(|it| it.asked_as == target.name && now - it.sent_at <= QUIET_PERIOD) {
            return Plan::Exists;
        }
        let count = earlier.map(|earlier| {
            (earlier.count, earlier.asked_as, earlier.sent_at) = (earlier.count + 1, target.name.clone(), now);
            (earlier.event.clone(), earlier.count)
        });
        if !take(self.object_buckets.get_or_insert_mut(object, || now), PER_OBJECT, now)
            || !take(&mut self.plugin_buckets[usize::from(event["type"] == "Warning")], PER_PLUGIN, now)
        {
            return Plan::Drop;
        }
        match count {
            None => Plan::Create(Write { target, change: Change::Create(event) }, series),
            Some((target, count)) => {
                let patch =
                    json!({"count": count, "lastTimestamp": event["lastTimestamp"], "message": event["message"]});
                Plan::Count(Write { target, change: Change::Patch(patch, PatchOptions::default()) })
            }
        }
    }

    pub fn created(&mut self, series: Series, event: ObjectRef, now: Instant) {
        self.stored.put(series, Stored { asked_as: event.name.clone(), sent_at: now, event, count: 1 });
    }

    /// Notes that an Event cannot be counted on, as when it has expired, so that the next one is created.
    pub fn forget(&mut self, event: &ObjectRef) {
        let series = self.stored.iter().find(|(_, stored)| stored.event == *event).map(|(series, _)| *series);
        series.into_iter().for_each(|series| drop(self.stored.pop(&series)));
    }

    /// Adds a message to those of similar Events, and returns how many different ones there are.
    fn count_message(&mut self, similar: u64, message: u64, now: Instant) -> usize {
        let (messages, latest) = self.messages.get_or_insert_mut(similar, || (HashSet::new(), now));
        if now - std::mem::replace(latest, now) > QUIET_PERIOD {
            messages.clear();
        }
        if messages.len() < MAX_MESSAGES {
            messages.insert(message);
        }
        messages.len()
    }
}

/// Takes a token from the bucket that will be full at `full_at`, if it has one.
fn take(full_at: &mut Instant, (burst, refill): (u32, Duration), now: Instant) -> bool {
    let after = (*full_at).max(now) + refill;
    let has_token = after <= now + refill * burst;
    if has_token {
        *full_at = after;
    }
    has_token
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(events: &mut EventCorrelator, name: usize, about: usize, message: usize, now: Instant) -> String {
        let event = json!({"involvedObject": {"name": about}, "reason": "Broken", "message": message.to_string()});
        match events.plan(CORE_EVENT.named(&name.to_string()), event, now) {
            Plan::Create(write, series) => {
                events.created(series, write.target, now);
                "create".into()
            }
            Plan::Count(Write { target, change: Change::Patch(patch, _) }) => {
                format!("{} on {}", patch["count"], target.name)
            }
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn h04_varying_messages_are_combined_and_then_limited() {
        let now = Instant::now();
        let mut events = EventCorrelator::new(now);
        let plans: Vec<_> = (1..=27).map(|number| plan(&mut events, number, 0, number, now)).collect();
        assert_eq!(plans[..10], ["create"; 10]);
        assert_eq!([&plans[10], &plans[24], &plans[25], &plans[26]], ["2 on 10", "16 on 10", "Drop", "Drop"]);
        assert_eq!(plan(&mut events, 28, 1, 0, now), "create");
        assert_eq!(plan(&mut events, 29, 0, 29, now + PER_OBJECT.1), "19 on 10");
    }

    #[test]
    fn a_repeated_event_is_counted_until_it_has_expired() {
        let now = Instant::now();
        let mut events = EventCorrelator::new(now);
        assert_eq!(
            [1, 1, 2, 2].map(|name| plan(&mut events, name, 0, 0, now)),
            ["create", "Exists", "2 on 1", "Exists"]
        );
        let later = now + 2 * QUIET_PERIOD;
        assert_eq!(plan(&mut events, 2, 0, 0, later), "3 on 1");
        events.forget(&CORE_EVENT.named("1"));
        assert_eq!(plan(&mut events, 3, 0, 0, later), "create");
    }

    #[test]
    fn invented_objects_share_the_plugins_limit() {
        let now = Instant::now();
        let mut events = EventCorrelator::new(now);
        assert_eq!((0..5000).filter(|number| plan(&mut events, *number, *number, 0, now) == "create").count(), 1000);
        let warning = events.plan(CORE_EVENT.named("warning"), json!({"type": "Warning"}), now);
        assert!(matches!(warning, Plan::Create(..)), "{warning:?}");
    }
}
