//! Records the requests of a call and their answers. Answers are parsed only when somebody asks for the trace.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use davit_address::{Link, Origin};
use davit_contract::{
    CredentialsRef, Error, Fetch, ListOptions, Manifest, ObjectRef, Projection, Query, ReadOptions, Sample, SecretRef,
    Settings, SshCommand, Write,
    blob::{Blob, BlobBody, Repository, WebFile},
};
use davit_services::{
    BmcHandle, Failure, Fault, Fetched, HostServices, Level, OperandVersion, Ran, RedfishWrite, Reply, ServiceResult,
};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    HostRequest,
    format::{Step, payload},
    redact,
};

/// The recording of a call stops at this size, and such a call is not kept.
pub const MAX_CALL_BYTES: usize = 4 << 20;
/// About the memory that a step takes without its documents.
const STEP_BYTES: usize = 400;
/// The memory that a parsed JSON object takes, however few fields it has.
const MAP_BYTES: usize = 640;
/// About the memory that a reply's header takes.
const HEADER_BYTES: usize = 100;

#[derive(Clone)]
pub enum RawAnswer {
    Object(Option<Bytes>),
    Objects(Vec<Bytes>),
    Reply(Reply),
    Fetched(Fetched),
    Plain(Value),
}

#[derive(Default)]
pub struct Recording {
    pub steps: Vec<(HostRequest, Result<RawAnswer, Error>)>,
    /// The random bytes that the call drew. Only a shadow gets them: they become keys, so no trace has them.
    pub random: Vec<u8>,
    pub bytes: usize,
}

/// The recording of a call that is running, shared between its recorder and its caller.
#[derive(Clone, Default)]
pub struct Tape(Arc<Mutex<Recording>>);

impl Tape {
    /// Wraps `services`, so that every request to them and every answer is recorded here.
    pub fn record<S: HostServices>(&self, services: S) -> impl HostServices + use<S> {
        Recorder { services, tape: self.clone() }
    }

    pub(crate) fn take(&self) -> Recording {
        let mut recording: Recording = std::mem::take(&mut self.0.lock());
        recording.steps.shrink_to_fit();
        recording
    }

    fn note(&self, ask: HostRequest, got: Result<RawAnswer, Error>) {
        let mut recording = self.0.lock();
        let sent = match &ask {
            HostRequest::Find(_) | HostRequest::Count(_) | HostRequest::List(_) | HostRequest::ListPage(..) => {
                MAP_BYTES
            }
            effect if effect.is_effect() => footprint(&json!(effect)),
            _ => 0,
        };
        recording.bytes += STEP_BYTES + sent + got.as_ref().map_or(0, RawAnswer::size);
        if recording.bytes <= MAX_CALL_BYTES {
            recording.steps.push((ask, got));
        }
    }
}

/// Estimates the memory that a parsed document takes.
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

impl RawAnswer {
    fn size(&self) -> usize {
        match self {
            Self::Object(object) => object.as_ref().map_or(0, Bytes::len),
            Self::Objects(objects) => objects.iter().map(Bytes::len).sum(),
            Self::Reply(reply) => reply.body.len() + reply.headers.len() * HEADER_BYTES,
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
            RawAnswer::Object(object) => parse(&object.unwrap_or_default()),
            RawAnswer::Objects(objects) => objects.iter().map(|object| parse(object)).collect(),
            RawAnswer::Reply(Reply { status, location, headers, body }) => {
                json!({"status": status, "location": location, "headers": headers, "body": parse(&body)})
            }
            RawAnswer::Fetched(Fetched { status, headers, body }) => {
                json!({"status": status, "headers": headers, "body": payload(&body)})
            }
            RawAnswer::Plain(value) => value,
        };
        self.steps.iter().map(|(ask, got)| Step { ask: ask.clone(), answer: got.clone().map(answer) }).collect()
    }

    pub fn redacted_steps(&self, manifests: &[Arc<Manifest>]) -> Vec<Step> {
        let mut handles_secrets = false;
        let redacted = |Step { ask, mut answer }| {
            // A BMC may show a secret that was written earlier under any name, also one that has been replaced since.
            handles_secrets |= matches!(ask, HostRequest::Fingerprint(_));
            if let (true, HostRequest::RedfishRead { .. }, Ok(reply)) = (handles_secrets, &ask, &mut answer) {
                reply["body"] = redact::MARK.into();
            }
            if let Ok(answer) = &mut answer {
                let objects = if matches!(ask, HostRequest::ListPage(..)) { &mut answer["items"] } else { answer };
                redact::in_document(objects, ask.is_for_secrets(manifests));
            }
            answer.iter_mut().filter(|_| matches!(ask, HostRequest::Fetch { .. })).for_each(redact::in_http);
            Step { ask: ask.redacted(manifests), answer }
        };
        self.steps().into_iter().map(redacted).collect()
    }
}

struct Recorder<S> {
    services: S,
    tape: Tape,
}

impl<S> Recorder<S> {
    fn noted<T: Clone>(
        &self,
        ask: HostRequest,
        answer: ServiceResult<T>,
        got: impl FnOnce(T) -> RawAnswer,
    ) -> ServiceResult<T> {
        match &answer {
            Ok(value) => self.tape.note(ask, Ok(got(value.clone()))),
            Err(Failure::Error(error)) => self.tape.note(ask, Err(error.clone())),
            Err(Failure::Fault(_)) => {}
        }
        answer
    }
}

#[async_trait]
impl<S: HostServices> HostServices for Recorder<S> {
    fn cached(&mut self, target: &ObjectRef) -> ServiceResult<Option<Bytes>> {
        let answer = self.services.cached(target);
        self.noted(HostRequest::Cached(target.clone()), answer, RawAnswer::Object)
    }

    fn find(&mut self, query: &Query) -> ServiceResult<Vec<Bytes>> {
        let answer = self.services.find(query);
        self.noted(HostRequest::Find(query.clone()), answer, RawAnswer::Objects)
    }

    fn rows(&mut self, projection: &Projection) -> ServiceResult<Bytes> {
        let answer = self.services.rows(projection);
        self.noted(HostRequest::Rows(projection.clone()), answer, |rows| RawAnswer::Object(Some(rows)))
    }

    fn count(&mut self, query: &Query) -> ServiceResult<usize> {
        let answer = self.services.count(query);
        self.noted(HostRequest::Count(query.clone()), answer, |count| RawAnswer::Plain(count.into()))
    }

    fn report_unreadable(&mut self, target: &ObjectRef, resource_version: &str, cause: &str) -> Result<(), Fault> {
        self.services.report_unreadable(target, resource_version, cause)
    }

    async fn live(&mut self, target: &ObjectRef) -> ServiceResult<Option<Bytes>> {
        let answer = self.services.live(target).await;
        self.noted(HostRequest::Live(target.clone()), answer, RawAnswer::Object)
    }

    async fn list(&mut self, query: &Query) -> ServiceResult<Vec<Bytes>> {
        let answer = self.services.list(query).await;
        self.noted(HostRequest::List(query.clone()), answer, RawAnswer::Objects)
    }

    async fn list_page(&mut self, query: &Query, options: &ListOptions) -> ServiceResult<Bytes> {
        let answer = self.services.list_page(query, options).await;
        self.noted(HostRequest::ListPage(query.clone(), options.clone()), answer, |page| RawAnswer::Object(Some(page)))
    }

    async fn write(&mut self, write: Write) -> ServiceResult<Bytes> {
        let answer = self.services.write(write.clone()).await;
        self.noted(HostRequest::Write(write), answer, |object| RawAnswer::Object(Some(object)))
    }

    async fn redfish_read(&mut self, bmc: &BmcHandle, link: &Link, options: ReadOptions) -> ServiceResult<Reply> {
        let ask = HostRequest::redfish_read(&bmc.origin, link, options.members);
        let answer = self.services.redfish_read(bmc, link, options).await;
        self.noted(ask, answer, RawAnswer::Reply)
    }

    async fn redfish_write(&mut self, bmc: &BmcHandle, write: RedfishWrite) -> ServiceResult<Reply> {
        let ask = HostRequest::redfish_write(&bmc.origin, &write);
        let answer = self.services.redfish_write(bmc, write).await;
        self.noted(ask, answer, RawAnswer::Reply)
    }

    async fn fetch(&mut self, request: Fetch, body: Bytes) -> ServiceResult<Fetched> {
        let ask = HostRequest::fetch(&request, &body);
        let answer = self.services.fetch(request, body).await;
        self.noted(ask, answer, RawAnswer::Fetched)
    }

    async fn ssh(&mut self, bmc: &BmcHandle, command: SshCommand) -> ServiceResult<Ran> {
        let ask = HostRequest::ssh(&bmc.origin, &command);
        let answer = self.services.ssh(bmc, command).await;
        self.noted(ask, answer, |ran| RawAnswer::Plain(json!(ran)))
    }

    fn refresh(&mut self, origin: &Origin) -> Result<bool, Fault> {
        let is_polled = self.services.refresh(origin)?;
        self.tape.note(HostRequest::Refresh(origin.to_string()), Ok(RawAnswer::Plain(is_polled.into())));
        Ok(is_polled)
    }

    async fn read_manifest(&mut self, repository: &Repository, reference: &str) -> ServiceResult<Bytes> {
        let answer = self.services.read_manifest(repository, reference).await;
        let ask = HostRequest::ReadManifest(repository.clone(), reference.into());
        self.noted(ask, answer, |manifest| RawAnswer::Object(Some(manifest)))
    }

    async fn measure(&mut self, file: &WebFile) -> ServiceResult<u64> {
        let answer = self.services.measure(file).await;
        self.noted(HostRequest::Measure(file.clone()), answer, |size| RawAnswer::Plain(size.into()))
    }

    async fn fetch_blob(&mut self, blob: &Blob) -> ServiceResult<bool> {
        let answer = self.services.fetch_blob(blob).await;
        self.noted(HostRequest::FetchBlob(blob.clone()), answer, |is_stored| RawAnswer::Plain(is_stored.into()))
    }

    async fn attach_blob(&mut self, body: BlobBody) -> ServiceResult<()> {
        self.services.attach_blob(body).await
    }

    async fn fingerprint(&mut self, secret: &SecretRef) -> ServiceResult<String> {
        let answer = self.services.fingerprint(secret).await;
        self.noted(HostRequest::Fingerprint(secret.clone()), answer, |digest| RawAnswer::Plain(digest.into()))
    }

    async fn user_name(&mut self, credentials: &CredentialsRef) -> ServiceResult<String> {
        let answer = self.services.user_name(credentials).await;
        self.noted(HostRequest::UserName(credentials.clone()), answer, |name| RawAnswer::Plain(name.into()))
    }

    fn record_metrics(&mut self, samples: Vec<Sample>) -> Result<(), Fault> {
        self.services.record_metrics(samples)
    }

    fn now(&mut self) -> Timestamp {
        let now = self.services.now();
        self.tape.note(HostRequest::Now, Ok(RawAnswer::Plain(json!(now))));
        now
    }

    fn fill_random(&mut self, bytes: &mut [u8]) {
        self.services.fill_random(bytes);
        let mut recording = self.tape.0.lock();
        recording.bytes += bytes.len();
        if recording.bytes <= MAX_CALL_BYTES {
            recording.random.extend_from_slice(bytes);
        }
    }

    fn log(&mut self, level: Level, message: &str, source: Option<&str>) {
        self.services.log(level, message, source);
    }

    fn settings(&self) -> &Settings {
        self.services.settings()
    }

    fn wake(&mut self, key: ObjectRef) -> Result<(), Fault> {
        self.services.wake(key)
    }

    fn set_verbosity(&mut self, level: u8) -> Result<Option<u8>, Fault> {
        let before = self.services.set_verbosity(level)?;
        self.tape.note(HostRequest::SetVerbosity(level), Ok(RawAnswer::Plain(json!(before))));
        Ok(before)
    }

    fn set_version(&mut self, operand: String, version: Option<String>) -> Result<(), Fault> {
        self.services.set_version(operand, version)
    }

    fn versions(&mut self) -> Vec<OperandVersion> {
        let versions = self.services.versions();
        let triples = versions.iter().map(|entry| json!([entry.plugin, entry.operand, entry.version]));
        self.tape.note(HostRequest::Versions, Ok(RawAnswer::Plain(triples.collect())));
        versions
    }

    fn finish(&mut self) {
        self.services.finish();
    }
}
