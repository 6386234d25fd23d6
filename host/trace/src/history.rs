//! A summary of each call that had an effect or failed. Summaries are small, so they outlast the traces.

use std::{collections::VecDeque, num::NonZeroUsize};

use davit_api::Pass;
use davit_contract::ObjectRef;
use jiff::Timestamp;
use lru::LruCache;
use parking_lot::Mutex;

use crate::{
    HostRequest, RecordedCall,
    summary::{MAX_EFFECTS, sentences, summarise},
};

const MAX_BYTES: usize = 12 << 20;
/// About the memory that an entry takes for each object that it concerns.
const OVERHEAD_BYTES: usize = 200;
/// A key that has no object and never runs again would keep its error for good, so the oldest make way.
const MAX_LAST_ERRORS: NonZeroUsize = NonZeroUsize::new(8192).unwrap();
const MAX_PASSES: usize = 50;

struct Entry {
    time: Timestamp,
    about: Vec<ObjectRef>,
    /// The summary, a `Pass`, kept as JSON because that takes a fraction of the memory.
    json: Box<str>,
}

impl Entry {
    fn size(&self) -> usize {
        self.json.len() + OVERHEAD_BYTES * self.about.len()
    }
}

#[derive(Default)]
struct Entries {
    /// Oldest first.
    kept: VecDeque<Entry>,
    bytes: usize,
    /// The time of the latest entry that had to make way.
    forgotten: Option<Timestamp>,
}

pub struct History {
    entries: Mutex<Entries>,
    /// For each plugin and key, why the latest call failed or had an effect refused.
    last_errors: Mutex<LruCache<(String, ObjectRef), String>>,
}

impl Default for History {
    fn default() -> Self {
        Self { entries: Mutex::default(), last_errors: Mutex::new(LruCache::sparse(MAX_LAST_ERRORS)) }
    }
}

impl History {
    pub(crate) fn note(&self, recorded: &RecordedCall) {
        let effects = || recorded.recording.steps.iter().filter(|(ask, _)| ask.is_effect());
        let refusal = effects().find_map(|(_, answer)| Some(answer.as_ref().err()?.message.clone()));
        let last_error = if recorded.has_failed { Some(recorded.outcome.clone()) } else { refusal };
        let caller = (recorded.call.manifest.name.clone(), recorded.call.key.clone());
        let is_new_error = match last_error {
            Some(last_error) => self.last_errors.lock().put(caller, last_error.clone()) != Some(last_error),
            None => {
                self.last_errors.lock().pop(&caller);
                false
            }
        };
        // A retry that fails in the same way is not kept, since retries would push everything else out.
        if !is_new_error && effects().all(|(_, answer)| answer.is_err()) {
            return;
        }
        let touched = effects().take(MAX_EFFECTS).flat_map(|(ask, _)| match ask {
            HostRequest::Write(write) => std::slice::from_ref(&write.target),
            HostRequest::RedfishWrite { subjects, .. } => subjects,
            HostRequest::Ssh { command, .. } => &command.subjects,
            _ => &[],
        });
        let mut about: Vec<_> = touched.chain([&recorded.call.key]).cloned().collect();
        about.extend(sentences(recorded).map(|(object, _)| object));
        about.sort();
        about.dedup();
        let json = serde_json::to_string(&summarise(recorded)).expect("it is plain data").into();
        let entry = Entry { time: recorded.call.started, about, json };
        let Entries { kept, bytes, forgotten } = &mut *self.entries.lock();
        *bytes += entry.size();
        kept.push_back(entry);
        while let Some(oldest) = kept.pop_front_if(|_| *bytes > MAX_BYTES) {
            *bytes -= oldest.size();
            *forgotten = Some(oldest.time);
        }
    }

    /// Returns the summaries that concern an object, newest first, and the time up to which some may be missing.
    pub(crate) fn of(&self, object: &ObjectRef) -> (Vec<Pass>, Option<Timestamp>) {
        let Entries { kept, forgotten, .. } = &*self.entries.lock();
        let mut concerned = kept.iter().rev().filter(|entry| entry.about.iter().any(|other| is_same(other, object)));
        let shown = concerned.by_ref().take(MAX_PASSES);
        let passes = shown.filter_map(|entry| serde_json::from_str(&entry.json).ok()).collect();
        (passes, concerned.next().map(|entry| entry.time).or(*forgotten))
    }

    pub fn last_error(&self, plugin: &str, key: &ObjectRef) -> Option<String> {
        self.last_errors.lock().peek(&(plugin.into(), key.clone())).cloned()
    }
}

pub fn is_same(one: &ObjectRef, other: &ObjectRef) -> bool {
    one.name == other.name && one.namespace == other.namespace && one.kind.same_as(&other.kind)
}
