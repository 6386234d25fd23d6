//! An informer's undelivered events, like client-go's DeltaFIFO. It does no I/O and has no clock of its own.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use bytes::Bytes;
use davit_services::{Cause, InformerEvent};

use crate::{Event, Key, Object, Requeue, WorkQueue};

/// While this many events are waiting, each new one is merged into its object's latest event.
const MAX_UNMERGED: usize = 4096;

/// One object's undelivered events, oldest first.
#[derive(Default)]
struct Deltas {
    events: VecDeque<InformerEvent>,
    /// The plugin has been given the first event, so no later one may be merged into it.
    is_first_delivered: bool,
}

#[derive(Default)]
pub struct DeltaQueue {
    deltas: HashMap<Key, Deltas>,
    waiting: usize,
    pub queue: WorkQueue,
}

impl DeltaQueue {
    pub fn push(&mut self, Event { old, new, is_inferred }: &Event) {
        let bytes = |object: &Object| Bytes::from(object.json.to_string());
        if let Some((old, new)) = old.as_ref().zip(new.as_ref()).filter(|(old, new)| old.uid() == new.uid()) {
            return self.append(&new.key, InformerEvent::Updated { old: bytes(old), new: bytes(new) });
        }
        if let Some(old) = old {
            self.append(
                &old.key,
                InformerEvent::Deleted { last: bytes(old), may_be_stale: *is_inferred || new.is_some() },
            );
        }
        if let Some(new) = new {
            self.append(&new.key, InformerEvent::Added(bytes(new)));
        }
    }

    /// Returns the next event, unless a delivery is still running.
    pub fn pop(&mut self, now: Instant) -> Option<(Key, InformerEvent)> {
        let (key, _) = self.queue.pop(now, 1)?;
        let deltas = self.deltas.get_mut(&key).expect("a queued key has an event");
        deltas.is_first_delivered = true;
        Some((key, deltas.events[0].clone()))
    }

    /// Ends a delivery. Unless `requeue` is [`Requeue::OnChange`], the event comes again after the returned time.
    pub fn finish(&mut self, key: &Key, requeue: Requeue, now: Instant) -> Option<Duration> {
        let wait = self.queue.finish(key, requeue, now);
        if let Some(deltas) = self.deltas.get_mut(key).filter(|_| requeue == Requeue::OnChange) {
            deltas.events.pop_front();
            deltas.is_first_delivered = false;
            self.waiting -= 1;
            self.schedule(key);
        }
        wait
    }

    fn append(&mut self, key: &Key, event: InformerEvent) {
        let Deltas { events, is_first_delivered } = self.deltas.entry(key.clone()).or_default();
        let may_merge = self.waiting >= MAX_UNMERGED && events.len() > usize::from(*is_first_delivered);
        self.waiting -= events.len();
        match (events.pop_back_if(|_| may_merge), event) {
            (Some(InformerEvent::Added(_)), InformerEvent::Deleted { .. }) => {}
            (Some(InformerEvent::Added(_)), InformerEvent::Updated { new, .. }) => {
                events.push_back(InformerEvent::Added(new))
            }
            (Some(InformerEvent::Updated { old, .. }), InformerEvent::Updated { new, .. }) => {
                events.push_back(InformerEvent::Updated { old, new })
            }
            (Some(InformerEvent::Updated { .. }), deleted @ InformerEvent::Deleted { .. }) => events.push_back(deleted),
            (earlier, event) => events.extend(earlier.into_iter().chain([event])),
        }
        self.waiting += events.len();
        if !*is_first_delivered {
            self.schedule(key);
        }
    }

    fn schedule(&mut self, key: &Key) {
        if self.deltas[key].events.is_empty() {
            self.deltas.remove(key);
            self.queue.withdraw(key);
        } else {
            self.queue.push(key.clone(), Cause::Change);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Makes an event. Each state of the object is given as a UID and a resourceVersion.
    fn change(name: &str, old: Option<(u8, usize)>, new: Option<(u8, usize)>) -> Event {
        let object = |(uid, version): (u8, usize)| {
            Object::new(
                json!({"metadata": {"name": name, "uid": uid.to_string(), "resourceVersion": version.to_string()}}),
            )
        };
        Event { old: old.and_then(object), new: new.and_then(object), is_inferred: false }
    }

    fn drain(feed: &mut DeltaQueue, now: Instant) -> Vec<String> {
        let version = |json: Bytes| {
            serde_json::from_slice::<Value>(&json).unwrap()["metadata"]["resourceVersion"].as_str().unwrap().to_owned()
        };
        let deliver = || {
            let (key, event) = feed.pop(now)?;
            feed.finish(&key, Requeue::OnChange, now);
            Some(match event {
                InformerEvent::Added(new) => format!("add {} {}", key.name, version(new)),
                InformerEvent::Updated { old, new } => format!("update {} {}-{}", key.name, version(old), version(new)),
                InformerEvent::Deleted { last, may_be_stale } => {
                    format!("delete {} {} {may_be_stale}", key.name, version(last))
                }
            })
        };
        std::iter::from_fn(deliver).collect()
    }

    #[test]
    fn an_object_that_was_made_again_is_deleted_and_then_added() {
        let mut feed = DeltaQueue::default();
        feed.push(&change("a", Some((1, 1)), Some((1, 2))));
        feed.push(&change("a", Some((1, 2)), Some((2, 3))));
        assert_eq!(drain(&mut feed, Instant::now()), ["update a 1-2", "delete a 2 true", "add a 3"]);
    }

    #[test]
    fn an_event_that_failed_comes_again_and_holds_up_only_its_own_object() {
        let (mut feed, now) = (DeltaQueue::default(), Instant::now());
        feed.push(&change("a", None, Some((1, 1))));
        let (key, _) = feed.pop(now).unwrap();
        feed.push(&change("a", Some((1, 1)), None));
        feed.push(&change("b", None, Some((2, 2))));
        assert_eq!(feed.pop(now), None);
        let wait = feed.finish(&key, Requeue::Backoff(Duration::from_secs(1)), now).unwrap();
        assert_eq!(drain(&mut feed, now), ["add b 2"]);
        assert_eq!(drain(&mut feed, now + wait), ["add a 1", "delete a 1 false"]);
    }

    #[test]
    fn a_backlog_stops_growing_and_still_ends_in_the_true_state() {
        let mut feed = DeltaQueue::default();
        for version in 1..=2 * MAX_UNMERGED {
            feed.push(&change("busy", Some((1, version - 1)), Some((1, version))));
        }
        for passing in (0..1000).map(|number| format!("passing-{number}")) {
            feed.push(&change(&passing, None, Some((2, 1))));
            feed.push(&change(&passing, Some((2, 1)), Some((2, 2))));
            feed.push(&change(&passing, Some((2, 2)), None));
        }
        assert_eq!((feed.waiting, feed.queue.tracked()), (MAX_UNMERGED, 1));
        assert_eq!(drain(&mut feed, Instant::now()).pop().unwrap(), "update busy 4095-8192");
    }
}
