//! A world that notes what passes through it. Nothing is parsed until somebody asks for the trace.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use davit_contract::{BmcTarget, Error, Fetch, ObjectRef, Query, ReadOptions, Settings, Write};
use davit_sandbox::{Answer, Failure, Fault, Fetched, Level, OperandVersion, RedfishWrite, Reply, World};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    Ask,
    format::{Step, payload},
    redact,
};

/// A call that handles more is not kept.
pub const MAX_CALL_BYTES: usize = 4 << 20;
/// About what a step takes besides its documents.
const STEP_BYTES: usize = 400;
/// A parsed JSON object takes this much, however few fields it has.
const MAP_BYTES: usize = 640;

#[derive(Clone)]
pub enum Got {
    Object(Option<Bytes>),
    Objects(Vec<Bytes>),
    Reply(Reply),
    Fetched(Fetched),
    Plain(Value),
}

#[derive(Default)]
pub struct Recording {
    pub steps: Vec<(Ask, Result<Got, Error>)>,
    /// For a shadow only. They become keys and passwords, so no trace has them.
    pub random: Vec<u8>,
    pub bytes: usize,
}

#[derive(Clone, Default)]
pub struct Tape(Arc<Mutex<Recording>>);

impl Tape {
    pub fn record<W: World>(&self, world: W) -> impl World + use<W> {
        Recorder { world, tape: self.clone() }
    }

    pub(crate) fn take(&self) -> Recording {
        let mut recording: Recording = std::mem::take(&mut self.0.lock());
        recording.steps.shrink_to_fit();
        recording
    }

    fn note(&self, ask: Ask, got: Result<Got, Error>) {
        let mut recording = self.0.lock();
        let sent = match &ask {
            Ask::Find(_) | Ask::Count(_) | Ask::List(_) => MAP_BYTES,
            effect if effect.is_effect() => footprint(&json!(effect)),
            _ => 0,
        };
        recording.bytes += STEP_BYTES + sent + got.as_ref().map_or(0, Got::size);
        if recording.bytes <= MAX_CALL_BYTES {
            recording.steps.push((ask, got));
        }
    }
}

/// About the memory that a parsed document holds.
fn footprint(value: &Value) -> usize {
    let held: usize = match value {
        Value::Object(fields) => {
            MAP_BYTES + fields.iter().map(|(name, field)| name.len() + footprint(field)).sum::<usize>()
        }
        Value::Array(items) => items.iter().map(footprint).sum(),
        Value::String(text) => text.len(),
        _ => 0,
    };
    size_of::<Value>() + held
}

impl Got {
    fn size(&self) -> usize {
        match self {
            Self::Object(object) => object.as_ref().map_or(0, Bytes::len),
            Self::Objects(objects) => objects.iter().map(Bytes::len).sum(),
            Self::Reply(reply) => reply.body.len(),
            Self::Fetched(fetched) => fetched.body.len(),
            Self::Plain(_) => 0,
        }
    }
}

impl Recording {
    pub fn steps(&self) -> Vec<Step> {
        // A body that is not JSON, such as an error page, becomes null.
        let parse = |json: &[u8]| serde_json::from_slice::<Value>(json).unwrap_or_default();
        let answer = |got| match got {
            Got::Object(object) => parse(&object.unwrap_or_default()),
            Got::Objects(objects) => objects.iter().map(|object| parse(object)).collect(),
            Got::Reply(Reply { status, location, body }) => {
                json!({"status": status, "location": location, "body": parse(&body)})
            }
            Got::Fetched(Fetched { status, headers, body }) => {
                json!({"status": status, "headers": headers, "body": payload(&body)})
            }
            Got::Plain(value) => value,
        };
        self.steps.iter().map(|(ask, got)| Step { ask: ask.clone(), answer: got.clone().map(answer) }).collect()
    }

    pub fn redacted_steps(&self) -> Vec<Step> {
        let redacted = |Step { ask, mut answer }| {
            answer.iter_mut().for_each(|answer| redact::in_document(answer, ask.kind()));
            answer.iter_mut().filter(|_| matches!(ask, Ask::Fetch { .. })).for_each(redact::in_http);
            Step { ask: ask.redacted(), answer }
        };
        self.steps().into_iter().map(redacted).collect()
    }
}

struct Recorder<W> {
    world: W,
    tape: Tape,
}

impl<W> Recorder<W> {
    fn noted<T: Clone>(&self, ask: Ask, answer: Answer<T>, got: impl FnOnce(T) -> Got) -> Answer<T> {
        match &answer {
            Ok(value) => self.tape.note(ask, Ok(got(value.clone()))),
            Err(Failure::Error(error)) => self.tape.note(ask, Err(error.clone())),
            Err(Failure::Fault(_)) => {}
        }
        answer
    }
}

#[async_trait]
impl<W: World> World for Recorder<W> {
    fn cached(&mut self, target: &ObjectRef) -> Answer<Option<Bytes>> {
        let answer = self.world.cached(target);
        self.noted(Ask::Cached(target.clone()), answer, Got::Object)
    }

    fn find(&mut self, query: &Query) -> Answer<Vec<Bytes>> {
        let answer = self.world.find(query);
        self.noted(Ask::Find(query.clone()), answer, Got::Objects)
    }

    fn count(&mut self, query: &Query) -> Answer<usize> {
        let answer = self.world.count(query);
        self.noted(Ask::Count(query.clone()), answer, |count| Got::Plain(count.into()))
    }

    async fn live(&mut self, target: &ObjectRef) -> Answer<Option<Bytes>> {
        let answer = self.world.live(target).await;
        self.noted(Ask::Live(target.clone()), answer, Got::Object)
    }

    async fn list(&mut self, query: &Query) -> Answer<Vec<Bytes>> {
        let answer = self.world.list(query).await;
        self.noted(Ask::List(query.clone()), answer, Got::Objects)
    }

    async fn write(&mut self, write: Write) -> Answer<Bytes> {
        let answer = self.world.write(write.clone()).await;
        self.noted(Ask::Write(write), answer, |object| Got::Object(Some(object)))
    }

    async fn redfish_read(&mut self, bmc: &BmcTarget, path: &str, options: ReadOptions) -> Answer<Reply> {
        let ask = Ask::RedfishRead { origin: bmc.origin.clone(), path: path.into(), members: options.members };
        let answer = self.world.redfish_read(bmc, path, options).await;
        self.noted(ask, answer, Got::Reply)
    }

    async fn redfish_write(&mut self, bmc: &BmcTarget, write: RedfishWrite) -> Answer<Reply> {
        let ask = Ask::redfish_write(&bmc.origin, &write);
        let answer = self.world.redfish_write(bmc, write).await;
        self.noted(ask, answer, Got::Reply)
    }

    async fn fetch(&mut self, request: Fetch, body: Bytes) -> Answer<Fetched> {
        let ask = Ask::fetch(&request, &body);
        let answer = self.world.fetch(request, body).await;
        self.noted(ask, answer, Got::Fetched)
    }

    fn now(&mut self) -> Timestamp {
        let now = self.world.now();
        self.tape.note(Ask::Now, Ok(Got::Plain(json!(now))));
        now
    }

    fn fill_random(&mut self, bytes: &mut [u8]) {
        self.world.fill_random(bytes);
        let mut recording = self.tape.0.lock();
        recording.bytes += bytes.len();
        if recording.bytes <= MAX_CALL_BYTES {
            recording.random.extend_from_slice(bytes);
        }
    }

    fn log(&mut self, level: Level, message: &str, source: Option<&str>) {
        self.world.log(level, message, source);
    }

    fn settings(&self) -> &Settings {
        self.world.settings()
    }

    fn wake(&mut self, key: ObjectRef) -> Result<(), Fault> {
        self.world.wake(key)
    }

    fn set_verbosity(&mut self, level: u8) -> Result<Option<u8>, Fault> {
        let before = self.world.set_verbosity(level)?;
        self.tape.note(Ask::SetVerbosity(level), Ok(Got::Plain(json!(before))));
        Ok(before)
    }

    fn set_version(&mut self, operand: String, version: Option<String>) -> Result<(), Fault> {
        self.world.set_version(operand, version)
    }

    fn versions(&mut self) -> Vec<OperandVersion> {
        let versions = self.world.versions();
        let triples = versions.iter().map(|entry| json!([entry.plugin, entry.operand, entry.version]));
        self.tape.note(Ask::Versions, Ok(Got::Plain(triples.collect())));
        versions
    }
}
