//! A summary of each call that had an effect or failed. Summaries are small, so they outlast the traces.

use std::{
    collections::{BTreeMap, VecDeque},
    num::NonZeroUsize,
};

use davit_api::{EffectSummary, Pass};
use davit_contract::{Change, ObjectRef, Write};
use davit_services::Cause;
use lru::LruCache;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{HostRequest, RecordedCall, recorder::RawAnswer};

const MAX_BYTES: usize = 12 << 20;
/// About the memory that an entry takes for each object that it concerns.
const OVERHEAD_BYTES: usize = 200;
/// A key that has no object and never runs again would keep its error for good, so the oldest make way.
const MAX_LAST_ERRORS: NonZeroUsize = NonZeroUsize::new(8192).unwrap();
const MAX_PASSES: usize = 50;
const MAX_EFFECTS: usize = 16;
const MAX_FIELDS: usize = 12;

struct Entry {
    about: Vec<ObjectRef>,
    /// The summary, a `Pass`, kept as JSON because that takes a fraction of the memory.
    json: Box<str>,
}

impl Entry {
    fn size(&self) -> usize {
        self.json.len() + OVERHEAD_BYTES * self.about.len()
    }
}

pub struct History {
    /// The entries, oldest first, and their total size.
    entries: Mutex<(VecDeque<Entry>, usize)>,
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
        about.sort();
        about.dedup();
        let entry =
            Entry { about, json: serde_json::to_string(&summarise(recorded)).expect("it is plain data").into() };
        let (entries, bytes) = &mut *self.entries.lock();
        *bytes += entry.size();
        entries.push_back(entry);
        while let Some(oldest) = entries.pop_front_if(|_| *bytes > MAX_BYTES) {
            *bytes -= oldest.size();
        }
    }

    /// Returns the summaries that concern an object, newest first.
    pub(crate) fn of(&self, object: &ObjectRef) -> Vec<Pass> {
        let (entries, _) = &*self.entries.lock();
        let concerned = entries.iter().rev().filter(|entry| entry.about.iter().any(|other| is_same(other, object)));
        concerned.take(MAX_PASSES).filter_map(|entry| serde_json::from_str(&entry.json).ok()).collect()
    }

    pub fn last_error(&self, plugin: &str, key: &ObjectRef) -> Option<String> {
        self.last_errors.lock().peek(&(plugin.into(), key.clone())).cloned()
    }
}

pub fn is_same(one: &ObjectRef, other: &ObjectRef) -> bool {
    one.name == other.name && one.namespace == other.namespace && one.kind.same_as(&other.kind)
}

pub fn summarise(RecordedCall { id, call, recording, outcome, .. }: &RecordedCall) -> Pass {
    let act = |(ask, answer): &(HostRequest, Result<RawAnswer, davit_contract::Error>)| {
        let mut fields = BTreeMap::new();
        if !matches!(ask, HostRequest::Write(Write { change: Change::Create(_), .. })) {
            ask.clone()
                .redacted(std::slice::from_ref(&call.manifest))
                .document()
                .into_iter()
                .for_each(|document| flatten("", document, &mut fields));
        }
        let error = match answer {
            Ok(RawAnswer::Reply(reply)) if reply.status >= 400 => Some(format!("HTTP {}", reply.status)),
            Ok(RawAnswer::Fetched(reply)) if reply.status >= 400 => Some(format!("HTTP {}", reply.status)),
            Ok(_) => None,
            Err(error) => Some(format!("{:.500}", error.message)),
        };
        let target = if let HostRequest::Write(write) = ask { Some(write.target.to_string()) } else { None };
        EffectSummary { effect: ask.to_string(), target, fields, error }
    };
    let cause = match call.cause {
        Cause::Start => "the plugin's start",
        Cause::Timer => "its timer",
        Cause::Change => "a change",
    };
    Pass {
        id: id.cast_signed(),
        time: call.started,
        plugin: call.manifest.name.clone(),
        version: format!("{:.40} ({:.19})", call.manifest.version, call.digest.to_string()),
        object: call.key.to_string(),
        woken_by: call.woken_by.clone().unwrap_or(cause.into()),
        effects: recording.steps.iter().filter(|(ask, _)| ask.is_effect()).take(MAX_EFFECTS).map(act).collect(),
        outcome: outcome.clone(),
    }
}

fn flatten(pointer: &str, value: &Value, fields: &mut BTreeMap<String, String>) {
    let text = match (pointer, value) {
        ("/metadata/resourceVersion", _) => return,
        _ if fields.len() >= MAX_FIELDS => return,
        ("/status/conditions", Value::Array(conditions)) => {
            let brief = |it: &Value| ["type", "reason"].map(|field| it[field].as_str().unwrap_or_default()).join("=");
            conditions.iter().map(brief).collect::<Vec<_>>().join(", ")
        }
        // An object reference is shown as the name alone, which is easier to read.
        (_, Value::Object(reference)) if reference.contains_key("uid") && pointer.ends_with("Ref") => {
            value["name"].to_string()
        }
        (_, Value::Object(inner)) => {
            return inner.iter().for_each(|(name, field)| flatten(&format!("{pointer}/{name}"), field, fields));
        }
        _ => value.to_string(),
    };
    let ellipsis = if text.chars().count() > 100 { "…" } else { "" };
    fields.insert(format!("{pointer:.200}"), format!("{text:.100}{ellipsis}"));
}
