//! The latest calls, within a bound on memory.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use davit_api::Pass;
use davit_contract::{Manifest, ObjectRef, SettingType, Settings};
use davit_sandbox::{Cause, Digest, Fault, Outcome};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    Tape, Trace,
    format::{FORMAT, describe},
    history::{self, History},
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
    pub woken_by: Option<String>,
    pub started: Timestamp,
}

/// A call with all that it read and did.
pub struct Recorded {
    pub(crate) id: u64,
    pub call: Call,
    pub(crate) recording: Recording,
    pub(crate) outcome: String,
    pub(crate) has_failed: bool,
}

impl Recorded {
    /// About the memory that it holds on to.
    pub fn size(&self) -> usize {
        self.recording.bytes
    }

    /// If not, it handled too much, and its later steps are missing.
    pub fn is_whole(&self) -> bool {
        self.size() <= MAX_CALL_BYTES
    }
}

#[derive(Default)]
pub struct Archive {
    last_id: AtomicU64,
    /// Each with its size.
    shelves: Mutex<[(VecDeque<Arc<Recorded>>, usize); 3]>,
    pub history: History,
}

impl Archive {
    pub fn keep(&self, call: Call, tape: &Tape, result: &Result<Outcome, Fault>) -> Arc<Recorded> {
        let mut recording = tape.take();
        recording.bytes += CALL_BYTES;
        let has_failed = !matches!(result, Ok(Outcome::Done | Outcome::AgainAfter(_)));
        let place = if has_failed { 2 } else { recording.steps.iter().any(|(ask, _)| ask.is_effect()).into() };
        let id = self.last_id.fetch_add(1, Relaxed) + 1;
        let recorded = Arc::new(Recorded { id, call, recording, outcome: describe(result), has_failed });
        self.history.note(&recorded);
        if recorded.is_whole() {
            let (shelf, bytes) = &mut self.shelves.lock()[place];
            *bytes += recorded.size();
            shelf.push_back(recorded.clone());
            while let Some(oldest) = shelf.pop_front_if(|_| *bytes > SHELF_BYTES[place]) {
                *bytes -= oldest.size();
            }
        }
        recorded
    }

    /// The passes that did something about an object, and each plugin's latest for it. Oldest first.
    pub fn passes(&self, object: &ObjectRef) -> Vec<Pass> {
        let own = self.all().into_iter().filter(|kept| history::is_same(&kept.call.key, object));
        let latest: BTreeMap<_, _> = own.map(|kept| (kept.call.manifest.name.clone(), kept)).collect();
        let all = self.history.of(object).into_iter().chain(latest.values().map(|kept| history::summarise(kept)));
        all.map(|pass| (pass.id, pass)).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// A summary of each call, oldest first.
    pub fn index(&self) -> Vec<Value> {
        let summary = |Recorded { id, call, recording, outcome, .. }: &Recorded| {
            let effects: Vec<_> =
                recording.steps.iter().filter(|(ask, _)| ask.is_effect()).map(|(ask, _)| ask.to_string()).collect();
            json!({"id": id, "started": call.started, "plugin": call.manifest.name, "object": call.key.to_string(), "effects": effects, "outcome": outcome})
        };
        self.all().iter().map(|kept| summary(kept)).collect()
    }

    pub fn trace(&self, id: u64) -> Option<Trace> {
        let kept = self.all().into_iter().find(|kept| kept.id == id)?;
        let Call { manifest, settings, digest, key, cause, started, .. } = &kept.call;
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

    fn all(&self) -> Vec<Arc<Recorded>> {
        let mut all: Vec<_> = self.shelves.lock().iter().flat_map(|(shelf, _)| shelf).cloned().collect();
        all.sort_by_key(|kept| kept.id);
        all
    }
}
