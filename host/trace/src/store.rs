//! Keeps the latest calls, within a bound on memory.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use davit_api::Pass;
use davit_contract::{ErrorKind, ObjectRef, SettingType};
use davit_services::{Fault, Outcome};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    CallInfo, RecordedCall, Tape, Trace,
    format::{FORMAT, describe},
    history::{self, History},
    redact,
    summary::summarise,
};

/// The room for calls that did nothing, calls that had effects, and calls that failed. Each has its own bucket, so
/// that many idle calls cannot push out a failed one.
const BUCKET_BYTES: [usize; 3] = [4 << 20, 8 << 20, 4 << 20];
/// About the memory that a call takes without its steps.
const CALL_BYTES: usize = 600;

/// Keeps the latest calls of all plugins, and the longer history of their summaries.
#[derive(Default)]
pub struct TraceStore {
    last_id: AtomicU64,
    /// Each bucket has its calls, oldest first, and their total size.
    buckets: Mutex<[(VecDeque<Arc<RecordedCall>>, usize); 3]>,
    pub history: History,
}

impl TraceStore {
    pub fn keep(&self, call: CallInfo, tape: &Tape, result: &Result<Outcome, Fault>) -> Arc<RecordedCall> {
        let mut recording = tape.take();
        recording.bytes += CALL_BYTES;
        let has_failed = !matches!(result, Ok(Outcome::Done | Outcome::AgainAfter(_)));
        let place = if has_failed { 2 } else { recording.steps.iter().any(|(ask, _)| ask.is_effect()).into() };
        let id = self.last_id.fetch_add(1, Relaxed) + 1;
        let failure = match result {
            Ok(Outcome::Done | Outcome::AgainAfter(_)) => None,
            Ok(Outcome::Transient(error)) if error.kind == ErrorKind::Conflict => None,
            Ok(Outcome::Transient(error) | Outcome::Terminal(error)) => Some(error.message.clone()),
            Err(fault) => Some(fault.to_string()),
        };
        let recorded = Arc::new(RecordedCall { id, call, recording, outcome: describe(result), has_failed, failure });
        self.history.note(&recorded);
        if recorded.is_whole() {
            let (bucket, bytes) = &mut self.buckets.lock()[place];
            *bytes += recorded.size();
            bucket.push_back(recorded.clone());
            while let Some(oldest) = bucket.pop_front_if(|_| *bytes > BUCKET_BYTES[place]) {
                *bytes -= oldest.size();
            }
        }
        recorded
    }

    /// Summarises the calls that affected an object, and each plugin's latest call for it, oldest first. If earlier ones
    /// may have been forgotten, the time from which none is missing comes with them.
    pub fn passes(&self, object: &ObjectRef) -> (Vec<Pass>, Option<Timestamp>) {
        let own = self.all().into_iter().filter(|kept| history::is_same(&kept.call.key, object));
        let latest: BTreeMap<_, _> = own.map(|kept| (kept.call.manifest.name.clone(), kept)).collect();
        let (remembered, since) = self.history.of(object);
        let all = remembered.into_iter().chain(latest.values().map(|kept| summarise(kept)));
        (all.map(|pass| ((pass.time, pass.id), pass)).collect::<BTreeMap<_, _>>().into_values().collect(), since)
    }

    /// Lists the calls that are kept, oldest first.
    pub fn index(&self) -> Vec<Value> {
        let summary = |RecordedCall { id, call, recording, outcome, .. }: &RecordedCall| {
            let effects: Vec<_> =
                recording.steps.iter().filter(|(ask, _)| ask.is_effect()).map(|(ask, _)| ask.to_string()).collect();
            json!({"id": id, "started": call.started, "plugin": call.manifest.name, "object": call.key.to_string(), "effects": effects, "outcome": outcome})
        };
        self.all().iter().map(|kept| summary(kept)).collect()
    }

    pub fn trace(&self, id: u64) -> Option<Trace> {
        let kept = self.all().into_iter().find(|kept| kept.id == id)?;
        let CallInfo { manifest, settings, digest, key, cause, started, .. } = &kept.call;
        let shown = manifest.settings.iter().filter(|setting| setting.r#type != SettingType::File);
        let mut settings =
            shown.filter_map(|setting| Some((&setting.name, settings.get(&setting.name)?.clone()))).collect();
        redact::in_document(&mut settings, false);
        Some(Trace {
            format: FORMAT,
            plugin: manifest.name.clone(),
            digest: digest.to_string(),
            key: key.clone(),
            cause: *cause,
            started: *started,
            settings,
            steps: kept.recording.redacted_steps(std::slice::from_ref(manifest)),
            outcome: kept.outcome.clone(),
        })
    }

    fn all(&self) -> Vec<Arc<RecordedCall>> {
        let mut all: Vec<_> = self.buckets.lock().iter().flat_map(|(bucket, _)| bucket).cloned().collect();
        all.sort_by_key(|kept| kept.id);
        all
    }
}
