//! The latest calls, within a bound on memory.

use std::{collections::VecDeque, sync::Arc};

use davit_contract::{Manifest, ObjectRef, SettingType, Settings};
use davit_sandbox::{Cause, Digest, Fault, Outcome};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    Tape, Trace,
    format::{FORMAT, describe},
    recorder::{MAX_CALL_BYTES, Recording},
    redact,
};

/// For calls that did nothing, that had effects, and that failed. None can push out another kind.
const SHELF_BYTES: [usize; 3] = [4 << 20, 8 << 20, 4 << 20];
const CALL_BYTES: usize = 600;

/// What a trace says besides its steps.
pub struct Call {
    pub manifest: Arc<Manifest>,
    pub settings: Arc<Settings>,
    pub digest: Digest,
    pub key: ObjectRef,
    pub cause: Cause,
    pub started: Timestamp,
}

struct Kept {
    id: u64,
    call: Call,
    recording: Recording,
    outcome: String,
}

#[derive(Default)]
struct Shelves {
    last_id: u64,
    /// Each with its size.
    shelves: [(VecDeque<Arc<Kept>>, usize); 3],
}

#[derive(Default)]
pub struct Archive(Mutex<Shelves>);

impl Archive {
    pub fn keep(&self, call: Call, tape: &Tape, result: &Result<Outcome, Fault>) {
        let mut recording = tape.take();
        recording.bytes += CALL_BYTES;
        if recording.bytes > MAX_CALL_BYTES {
            return;
        }
        let place = match result {
            Ok(Outcome::Done | Outcome::AgainAfter(_)) => recording.steps.iter().any(|(ask, _)| ask.is_effect()).into(),
            _ => 2,
        };
        let Shelves { last_id, shelves } = &mut *self.0.lock();
        let (shelf, bytes) = &mut shelves[place];
        (*last_id, *bytes) = (*last_id + 1, *bytes + recording.bytes);
        shelf.push_back(Arc::new(Kept { id: *last_id, call, recording, outcome: describe(result) }));
        while let Some(oldest) = shelf.pop_front_if(|_| *bytes > SHELF_BYTES[place]) {
            *bytes -= oldest.recording.bytes;
        }
    }

    /// A summary of each call, oldest first.
    pub fn index(&self) -> Vec<Value> {
        let summary = |Kept { id, call, recording, outcome }: &Kept| {
            let effects: Vec<_> =
                recording.steps.iter().filter(|(ask, _)| ask.is_effect()).map(|(ask, _)| ask.to_string()).collect();
            json!({"id": id, "started": call.started, "plugin": call.manifest.name, "object": call.key.to_string(), "effects": effects, "outcome": outcome})
        };
        self.all().iter().map(|kept| summary(kept)).collect()
    }

    pub fn trace(&self, id: u64) -> Option<Trace> {
        let kept = self.all().into_iter().find(|kept| kept.id == id)?;
        let Call { manifest, settings, digest, key, cause, started } = &kept.call;
        let shown = manifest.settings.iter().filter(|setting| setting.r#type != SettingType::File);
        let mut settings =
            shown.filter_map(|setting| Some((&setting.name, settings.get(&setting.name)?.clone()))).collect();
        redact::in_document(&mut settings, None);
        Some(Trace {
            format: FORMAT,
            plugin: manifest.name.clone(),
            digest: digest.to_string(),
            key: key.clone(),
            cause: *cause,
            started: *started,
            settings,
            steps: kept.recording.redacted_steps(),
            outcome: kept.outcome.clone(),
        })
    }

    fn all(&self) -> Vec<Arc<Kept>> {
        let mut all: Vec<_> = self.0.lock().shelves.iter().flat_map(|(shelf, _)| shelf).cloned().collect();
        all.sort_by_key(|kept| kept.id);
        all
    }
}
