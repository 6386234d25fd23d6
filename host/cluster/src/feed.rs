//! One informer's undelivered events. No I/O, and no clock of its own.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use bytes::Bytes;

use crate::{Cause, Event, Key, Next, Object, Queue};

/// While this many events wait, further ones are merged into their object's latest.
const MAX_UNMERGED: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    Added(Bytes),
    Updated { old: Bytes, new: Bytes },
    Deleted { last: Bytes, may_be_stale: bool },
}

#[derive(Default)]
struct Mailbox {
    notices: VecDeque<Notice>,
    /// The listener has seen the first, so that one must stay as it is.
    is_opened: bool,
}

#[derive(Default)]
pub struct Feed {
    mailboxes: HashMap<Key, Mailbox>,
    waiting: usize,
    pub queue: Queue,
}

impl Feed {
    pub fn push(&mut self, Event { old, new, is_inferred }: &Event) {
        let bytes = |object: &Object| Bytes::from(object.json.to_string());
        if let Some((old, new)) = old.as_ref().zip(new.as_ref()).filter(|(old, new)| old.uid() == new.uid()) {
            return self.post(&new.key, Notice::Updated { old: bytes(old), new: bytes(new) });
        }
        if let Some(old) = old {
            self.post(&old.key, Notice::Deleted { last: bytes(old), may_be_stale: *is_inferred || new.is_some() });
        }
        if let Some(new) = new {
            self.post(&new.key, Notice::Added(bytes(new)));
        }
    }

    /// The next event, unless one is being delivered.
    pub fn pop(&mut self, now: Instant) -> Option<(Key, Notice)> {
        let (key, _) = self.queue.pop(now, 1)?;
        let mailbox = self.mailboxes.get_mut(&key).expect("a queued key has a notice");
        mailbox.is_opened = true;
        Some((key, mailbox.notices[0].clone()))
    }

    /// Ends a delivery. Anything but [`Next::Idle`] has it repeated, after the time returned.
    pub fn finish(&mut self, key: &Key, next: Next, now: Instant) -> Option<Duration> {
        let wait = self.queue.finish(key, next, now);
        if let Some(mailbox) = self.mailboxes.get_mut(key).filter(|_| next == Next::Idle) {
            mailbox.notices.pop_front();
            mailbox.is_opened = false;
            self.waiting -= 1;
            self.schedule(key);
        }
        wait
    }

    fn post(&mut self, key: &Key, notice: Notice) {
        let Mailbox { notices, is_opened } = self.mailboxes.entry(key.clone()).or_default();
        let may_merge = self.waiting >= MAX_UNMERGED && notices.len() > usize::from(*is_opened);
        self.waiting -= notices.len();
        match (notices.pop_back_if(|_| may_merge), notice) {
            (Some(Notice::Added(_)), Notice::Deleted { .. }) => {}
            (Some(Notice::Added(_)), Notice::Updated { new, .. }) => notices.push_back(Notice::Added(new)),
            (Some(Notice::Updated { old, .. }), Notice::Updated { new, .. }) => {
                notices.push_back(Notice::Updated { old, new })
            }
            (Some(Notice::Updated { .. }), deleted @ Notice::Deleted { .. }) => notices.push_back(deleted),
            (earlier, notice) => notices.extend(earlier.into_iter().chain([notice])),
        }
        self.waiting += notices.len();
        if !*is_opened {
            self.schedule(key);
        }
    }

    fn schedule(&mut self, key: &Key) {
        if self.mailboxes[key].notices.is_empty() {
            self.mailboxes.remove(key);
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

    /// Each state is a UID and a version.
    fn change(name: &str, old: Option<(u8, usize)>, new: Option<(u8, usize)>) -> Event {
        let object = |(uid, version): (u8, usize)| {
            Object::new(
                json!({"metadata": {"name": name, "uid": uid.to_string(), "resourceVersion": version.to_string()}}),
            )
        };
        Event { old: old.and_then(object), new: new.and_then(object), is_inferred: false }
    }

    fn drain(feed: &mut Feed, now: Instant) -> Vec<String> {
        let version = |json: Bytes| {
            serde_json::from_slice::<Value>(&json).unwrap()["metadata"]["resourceVersion"].as_str().unwrap().to_owned()
        };
        let deliver = || {
            let (key, notice) = feed.pop(now)?;
            feed.finish(&key, Next::Idle, now);
            Some(match notice {
                Notice::Added(new) => format!("add {} {}", key.name, version(new)),
                Notice::Updated { old, new } => format!("update {} {}-{}", key.name, version(old), version(new)),
                Notice::Deleted { last, may_be_stale } => {
                    format!("delete {} {} {may_be_stale}", key.name, version(last))
                }
            })
        };
        std::iter::from_fn(deliver).collect()
    }

    #[test]
    fn an_object_that_was_made_again_is_deleted_and_then_added() {
        let mut feed = Feed::default();
        feed.push(&change("a", Some((1, 1)), Some((1, 2))));
        feed.push(&change("a", Some((1, 2)), Some((2, 3))));
        assert_eq!(drain(&mut feed, Instant::now()), ["update a 1-2", "delete a 2 true", "add a 3"]);
    }

    #[test]
    fn an_event_that_failed_comes_again_and_holds_up_only_its_own_object() {
        let (mut feed, now) = (Feed::default(), Instant::now());
        feed.push(&change("a", None, Some((1, 1))));
        let (key, _) = feed.pop(now).unwrap();
        feed.push(&change("a", Some((1, 1)), None));
        feed.push(&change("b", None, Some((2, 2))));
        assert_eq!(feed.pop(now), None);
        let wait = feed.finish(&key, Next::Retry(Duration::from_secs(1)), now).unwrap();
        assert_eq!(drain(&mut feed, now), ["add b 2"]);
        assert_eq!(drain(&mut feed, now + wait), ["add a 1", "delete a 1 false"]);
    }

    #[test]
    fn a_backlog_stops_growing_and_still_ends_in_the_true_state() {
        let mut feed = Feed::default();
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
