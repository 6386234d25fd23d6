//! The real cluster and the real BMCs, as one call sees them from behind the gate.

use std::{
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use bytes::Bytes;
use davit_address::{Link, Origin};
use davit_blobs::{FileLocation, Location, OpenBlob, RepositoryLocation};
use davit_cluster::{ChangeLog, Key, Reads};
use davit_contract::{
    Change, CredentialsRef, Error, ErrorKind, Fetch, ListOptions, Manifest, Method, ObjectRef, Poll, Projection, Query,
    ReadOptions, Sample, SecretRef, Settings, SshCommand, Write,
    blob::{self, Blob, BlobBody, Repository, WebFile},
};
use davit_gate::Credential;
use davit_redfish::{Bmc, Credentials, Target};
use davit_services::{
    Backend, BmcHandle, Cause, Fault, Fetched, HostServices, Level, OperandVersion, Ran, RedfishWrite, Reply,
    SendCheck, Sending, ServiceResult,
};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::{
    attachment::{Attachment, Source},
    dry_run::DryRunCall,
    events::{self, Plan},
    queue::{ChangeSource, Polls},
    redfish,
    version::{PluginVersion, Role},
};

const MAX_POLLS: u32 = 16;
const MAX_POLLED_FIELDS: usize = 64;
const MAX_POLLED_FIELD_BYTES: usize = 256;

/// The services of one call in the operator. The gate has already checked each request that reaches them.
pub struct LiveServices {
    version: Arc<PluginVersion>,
    /// The key that is being reconciled. Informers and requests from the network have none.
    key: Option<ObjectRef>,
    /// Whether only the leader may write. A standby answers requests from the network too, and may write for them.
    needs_lease: bool,
    /// The BMCs that this call has opened, so that each login is resolved only once.
    bmcs: Vec<(BmcHandle, Bmc)>,
    /// The polls that this call has asked for. They replace the key's earlier ones when the call finishes.
    polls: Polls,
    /// Takes the effects in a dry run, in place of the cluster and the BMCs.
    dry_run: Option<DryRunCall>,
    /// The gate's last check of the effect that it is about to pass on.
    send_check: Option<SendCheck>,
    /// Takes the blob that a listener's call attaches to its response.
    attach: Option<oneshot::Sender<Attachment>>,
    /// Takes note of the reads from the caches, for a caller that keeps the call's result.
    reads: Option<(Arc<ChangeLog>, Arc<Mutex<Reads>>)>,
}

impl LiveServices {
    /// Makes the services for a reconcile.
    pub fn for_key(version: Arc<PluginVersion>, key: ObjectRef) -> Self {
        Self::new(version, Some(key), true)
    }

    pub(crate) fn for_event(version: Arc<PluginVersion>) -> Self {
        Self::new(version, None, true)
    }

    /// Makes the services for a listener's request, and the channel for the blob that its response may get.
    pub fn for_listener(version: Arc<PluginVersion>) -> (Self, oneshot::Receiver<Attachment>) {
        let (attach, attached) = oneshot::channel();
        (Self { attach: Some(attach), ..Self::for_request(version) }, attached)
    }

    /// Makes the services for a DNS question, and the record of what the call reads.
    pub fn for_question(version: Arc<PluginVersion>, changes: Arc<ChangeLog>) -> (Self, Arc<Mutex<Reads>>) {
        let reads = Arc::new(Mutex::new(changes.begin()));
        (Self { reads: Some((changes, reads.clone())), ..Self::for_request(version) }, reads)
    }

    /// Makes the services for an admission request, or for a shadow's cache reads.
    pub fn for_request(version: Arc<PluginVersion>) -> Self {
        Self::new(version, None, false)
    }

    fn new(version: Arc<PluginVersion>, key: Option<ObjectRef>, needs_lease: bool) -> Self {
        let dry_run = version.dry_run().map(|_| DryRunCall::default());
        Self {
            version,
            key,
            needs_lease,
            bmcs: Vec::new(),
            polls: Polls::new(),
            dry_run,
            send_check: None,
            attach: None,
            reads: None,
        }
    }

    fn note_read(&self, note: impl FnOnce(&ChangeLog, &mut Reads)) {
        if let Some((changes, reads)) = &self.reads {
            note(changes, &mut reads.lock());
        }
    }

    fn as_written_in_dry_run(&self, target: &ObjectRef) -> Option<Option<Bytes>> {
        self.dry_run.as_ref()?.as_written(target)
    }

    /// Returns what must pass when the next effect has done all its waiting: the Lease, and then the gate's check.
    fn take_last_check(&mut self) -> impl Fn(Option<SocketAddr>) -> Result<(), Error> + use<> {
        let leadership = self.needs_lease.then(|| self.version.runtime.start.leadership.clone());
        let send_check = self.send_check.take();
        move |address| {
            if leadership.as_ref().is_some_and(|leadership| !leadership.holds()) {
                return Err(ErrorKind::Denied.because("this replica is not the leader").with_reason("NotLeader"));
            }
            send_check.as_ref().map_or(Ok(()), |check| check(Sending { now: Timestamp::now(), address }))
        }
    }

    async fn open(&mut self, handle @ BmcHandle { origin, target }: &BmcHandle) -> Result<Bmc, Error> {
        if let Some((_, bmc)) = self.bmcs.iter().find(|(opened, _)| opened == handle) {
            return Ok(bmc.clone());
        }
        let (username, password) = match &target.credentials {
            Some(reference) => davit_gate::resolve_login(reference, self.secret(&reference.object).await?.as_deref())?,
            None => Default::default(),
        };
        let (origin, certificate_sha256) = (origin.clone(), target.certificate_sha256.clone());
        let opened = self.version.runtime.transport.open(Target {
            origin,
            credentials: Credentials { username, password },
            certificate_sha256,
            legacy_tls: target.legacy_tls,
        });
        let bmc = opened.map_err(redfish::error)?;
        self.bmcs.push((handle.clone(), bmc.clone()));
        Ok(bmc)
    }

    /// Returns a function that charges the parts of one reply to the plugin, until the function is dropped.
    fn reply_meter(&self) -> impl FnMut(usize) -> Result<(), Error> + use<> {
        let mut charge = self.version.replies.charge();
        move |bytes| {
            charge.grow(bytes).map_err(|it| ErrorKind::Unreachable.because(it.to_string()).with_reason("NoMemory"))
        }
    }

    async fn secret(&self, object: &ObjectRef) -> Result<Option<Bytes>, Error> {
        if let Some(written) = self.as_written_in_dry_run(object) {
            return Ok(written);
        }
        let cached = self.version.caches().get(&object.kind).and_then(|cache| cache.store().get(&object.into()));
        if cached.is_some() { Ok(cached) } else { self.get(object).await }
    }

    async fn locate(&self, blob: &Blob) -> Result<Location, Error> {
        Ok(match &blob.source {
            blob::Source::Repository(repository) => Location::Repository(self.locate_repository(repository).await?),
            blob::Source::File(file) => Location::File(self.locate_file(file).await?),
        })
    }

    async fn locate_file(&self, WebFile { url, login }: &WebFile) -> Result<FileLocation, Error> {
        let login = match login {
            Some(login) => Some(davit_gate::resolve_login(login, self.secret(&login.object).await?.as_deref())?),
            None => None,
        };
        Ok(FileLocation { url: url.clone(), login, allowed_hosts: self.version.manifest().registries.clone() })
    }

    /// Opens a blob without waiting for a download, which could outlast the decision to send it.
    fn stored(&self, blob: &Blob) -> Result<OpenBlob, Error> {
        let missing =
            || ErrorKind::Unreachable.because(format!("{blob} has not been fetched")).with_reason("BlobMissing");
        self.version.runtime.blobs.get(blob).ok_or_else(missing)
    }

    async fn locate_repository(
        &self,
        Repository { registry, path, pull_secret }: &Repository,
    ) -> Result<RepositoryLocation, Error> {
        let logins = match pull_secret {
            Some(secret) => Some(davit_gate::resolve_pull_secret(secret, self.secret(secret).await?.as_deref())?),
            None => None,
        };
        let is_plain_http = self.version.manifest().registry(registry).is_some_and(|rule| rule.is_plain_http);
        Ok(RepositoryLocation { registry: registry.clone(), path: path.clone(), is_plain_http, logins })
    }

    async fn get(&self, target: &ObjectRef) -> Result<Option<Bytes>, Error> {
        let _permit = self.version.api_permits.acquire().await;
        self.version.runtime.cluster.get(target).await
    }

    async fn send(&self, write: Write) -> Result<Bytes, Error> {
        let written = self.version.runtime.cluster.write(&write).await;
        let Some(key) = self.key.as_ref().filter(|_| self.version.caches().contains_key(&write.target.kind)) else {
            return written;
        };
        let queue = self.version.queue(&key.kind);
        match &written {
            Ok(object) => {
                davit_cluster::version_of(object).into_iter().for_each(|it| queue.note_write(&key.into(), it))
            }
            Err(Error { kind: ErrorKind::OutcomeUnknown, .. }) => {
                queue.add_unconfirmed_writes(key.into(), [write.target])
            }
            Err(_) => {}
        }
        written
    }

    /// An Event that is merged or dropped still counts as created, since the plugin can do nothing about that.
    async fn create_event(&self, Write { target, change }: Write) -> Result<Bytes, Error> {
        let Change::Create(event) = change else { unreachable!("only a creation comes here") };
        let (events, as_asked) = (&self.version.events, Bytes::from(event.to_string()));
        // The second round creates an Event whose predecessor could not be counted on.
        for _ in 0..2 {
            let plan = events.lock().plan(target.clone(), event.clone(), Instant::now());
            match plan {
                Plan::Create(write, series) => {
                    return self.send(write).await.inspect(|_| events.lock().created(series, target, Instant::now()));
                }
                Plan::Exists => return Err(ErrorKind::Conflict.because(format!("{target} exists already"))),
                Plan::Drop => {
                    self.version.runtime.metrics.count_dropped_event(self.version.name());
                    break;
                }
                Plan::Count(patch) => match self.send(patch.clone()).await {
                    Err(Error { kind: ErrorKind::NotFound | ErrorKind::Denied, .. }) => {
                        events.lock().forget(&patch.target)
                    }
                    counted => return counted.map(|_| as_asked),
                },
            }
        }
        Ok(as_asked)
    }

    fn poll(
        &mut self,
        bmc: &Bmc,
        (origin, path): (&Origin, &str),
        poll: Poll,
        seen: &davit_redfish::Reply,
    ) -> Result<(), Fault> {
        let Some(object) = &self.key else { return Ok(()) };
        if poll.fields.len() > MAX_POLLED_FIELDS || poll.fields.iter().any(|field| field.len() > MAX_POLLED_FIELD_BYTES)
        {
            return Err(Fault::Contract(format!(
                "a poll takes at most {MAX_POLLED_FIELDS} fields of {MAX_POLLED_FIELD_BYTES} bytes"
            )));
        }
        let (queue, key) = (Arc::downgrade(self.version.queue(&object.kind)), Key::from(object));
        let wake = move || {
            queue
                .upgrade()
                .into_iter()
                .for_each(|queue| queue.push([key.clone()], Cause::Change, Some("a change on its BMC")))
        };
        let subscription = bmc.watch(path, Duration::from_millis(poll.interval_ms), poll.fields, seen, wake);
        let url = format!("{origin}{path}");
        self.polls.retain(|(earlier, _)| *earlier != url);
        self.polls.push((url, subscription));
        if self.polls.len() > MAX_POLLS as usize {
            Err(Fault::TooMany { what: "polls", limit: MAX_POLLS })
        } else {
            Ok(())
        }
    }
}

#[async_trait]
impl Backend for LiveServices {
    fn check_next_effect(&mut self, check: SendCheck) {
        self.send_check = Some(check);
    }

    async fn preview(&mut self, write: &Write) -> Result<Option<Bytes>, Error> {
        // A preview needs the right to write, which a dry run may lack.
        if self.dry_run.is_some() {
            return Ok(None);
        }
        let _permit = self.version.api_permits.acquire().await;
        self.version.runtime.cluster.preview(write).await.map(Some)
    }
}

#[async_trait]
impl HostServices for LiveServices {
    fn cached(&mut self, target: &ObjectRef) -> ServiceResult<Option<Bytes>> {
        self.note_read(|changes, reads| changes.read_object(reads, target));
        Ok(self.as_written_in_dry_run(target).map_or_else(|| self.version.cache(&target.kind).get(target), Ok)?)
    }

    fn find(&mut self, query: &Query) -> ServiceResult<Vec<Bytes>> {
        self.note_read(|changes, reads| changes.read_matches(reads, query));
        Ok(self.version.cache(&query.kind).listed()?.find(query))
    }

    fn count(&mut self, query: &Query) -> ServiceResult<usize> {
        self.note_read(|changes, reads| changes.read_matches(reads, query));
        Ok(self.version.cache(&query.kind).listed()?.count(query))
    }

    fn rows(&mut self, projection: &Projection) -> ServiceResult<Bytes> {
        self.note_read(|changes, reads| changes.read_kind(reads, &projection.kind));
        let rows = self.version.cache(&projection.kind).listed()?.rows(projection);
        Ok(serde_json::to_vec(&rows).expect("rows are plain text").into())
    }

    fn report_unreadable(&mut self, target: &ObjectRef, resource_version: &str, cause: &str) -> Result<(), Fault> {
        if self.version.cache(&target.kind).count_as_undecodable(&target.into(), resource_version) {
            tracing::error!(plugin = self.version.name(), object = %target, cause, "object set aside");
        }
        Ok(())
    }

    async fn live(&mut self, target: &ObjectRef) -> ServiceResult<Option<Bytes>> {
        match self.as_written_in_dry_run(target) {
            Some(object) => Ok(object),
            None => Ok(self.get(target).await?),
        }
    }

    async fn list(&mut self, query: &Query) -> ServiceResult<Vec<Bytes>> {
        let _permit = self.version.api_permits.acquire().await;
        Ok(self.version.runtime.cluster.list(query, self.reply_meter()).await?)
    }

    async fn list_page(&mut self, query: &Query, options: &ListOptions) -> ServiceResult<Bytes> {
        let _permit = self.version.api_permits.acquire().await;
        let page = self.version.runtime.cluster.list_page(query, options).await?;
        let json = serde_json::to_vec(&page).expect("a page is plain JSON");
        self.reply_meter()(json.len())?;
        Ok(json.into())
    }

    async fn write(&mut self, write: Write) -> ServiceResult<Bytes> {
        let last_check = self.take_last_check();
        if let Some(dry_run) = &mut self.dry_run {
            let cached = || self.version.caches().get(&write.target.kind)?.store().get(&(&write.target).into());
            let before = dry_run.as_written(&write.target).unwrap_or_else(cached);
            return dry_run.write(write, before);
        }
        let _permit = self.version.api_permits.acquire().await;
        last_check(None)?;
        Ok(if events::is_creation(&write) { self.create_event(write).await } else { self.send(write).await }?)
    }

    async fn redfish_read(&mut self, handle: &BmcHandle, link: &Link, options: ReadOptions) -> ServiceResult<Reply> {
        let (bmc, path) = (self.open(handle).await?, link.as_str());
        let max_age = Duration::from_millis(options.max_age_ms);
        let reply = match (&handle.target.credentials, options.members) {
            (None, _) => bmc.root().await,
            (Some(_), true) => bmc.members(path, max_age).await,
            (Some(_), false) => bmc.get(path, max_age).await,
        };
        let reply = reply.map_err(redfish::error)?;
        if let Some(poll) = options.poll {
            self.poll(&bmc, (&handle.origin, path), poll, &reply)?;
        }
        Ok(match &self.dry_run {
            Some(dry_run) => dry_run.as_patched(&format!("{}{path}", handle.origin), redfish::reply(reply)),
            None => redfish::reply(reply),
        })
    }

    async fn redfish_write(&mut self, handle: &BmcHandle, mut write: RedfishWrite) -> ServiceResult<Reply> {
        let last_check = self.take_last_check();
        if let Some(dry_run) = &mut self.dry_run {
            return dry_run.send(&handle.origin, &write);
        }
        let bmc = self.open(handle).await?;
        let mut values = Vec::new();
        if !write.options.secrets.is_empty() {
            for secret in write.options.secrets.iter().map(|it| &it.secret) {
                values.push(davit_gate::resolve_secret(secret, self.secret(&secret.object).await?.as_deref())?);
            }
            values.iter().for_each(|value| bmc.keep_secret(value));
            write.body = davit_gate::add_secrets(&write.body, &write.options.secrets, &values)?;
        }
        if let Some(login) = &write.options.login {
            write.body = davit_gate::add_login(&write.body, login, self.secret(&login.object).await?.as_deref())?;
        }
        let blob = write.options.upload.as_ref().map(|upload| self.stored(&upload.blob)).transpose()?;
        let refusal = Mutex::new(None);
        let may_send = |address| last_check(Some(address)).map_err(|error| *refusal.lock() = Some(error)).is_ok();
        let sent = bmc.send(redfish::write(write, blob), may_send).await;
        if sent.as_ref().is_ok_and(|reply| (200..300).contains(&reply.status)) {
            values.iter().for_each(|value| bmc.note_accepted(value));
        }
        Ok(redfish::reply(sent.map_err(|error| refusal.into_inner().unwrap_or_else(|| redfish::error(error)))?))
    }

    async fn fetch(&mut self, request: Fetch, body: Bytes) -> ServiceResult<Fetched> {
        let (is_effect, last_check) = (request.method != Method::Get, self.take_last_check());
        if let Some(dry_run) = self.dry_run.as_mut().filter(|_| is_effect) {
            return Err(dry_run.fetch(&request).into());
        }
        let credential = match &request.authorization {
            Some(reference) => Some(Credential::resolve(reference, self.secret(&reference.secret).await?.as_deref())?),
            None => None,
        };
        let _permit = self.version.api_permits.acquire().await;
        let may_send = |address| if is_effect { last_check(Some(address)) } else { Ok(()) };
        Ok(self.version.runtime.http_client.fetch(&request, body, credential, may_send, self.reply_meter()).await?)
    }

    async fn ssh(&mut self, handle: &BmcHandle, command: SshCommand) -> ServiceResult<Ran> {
        let last_check = self.take_last_check();
        if let Some(dry_run) = &mut self.dry_run {
            return Err(dry_run.ssh(&handle.origin, &command).into());
        }
        let (bmc, command, refusal) = (self.open(handle).await?, redfish::command(command), Mutex::new(None));
        let may_send = |address| last_check(Some(address)).map_err(|error| *refusal.lock() = Some(error)).is_ok();
        let ran = bmc.run(&command, may_send).await;
        Ok(redfish::ran(ran.map_err(|error| refusal.into_inner().unwrap_or_else(|| redfish::error(error)))?))
    }

    fn refresh(&mut self, origin: &Origin) -> Result<bool, Fault> {
        Ok(self.version.runtime.transport.refresh(origin))
    }

    async fn read_manifest(&mut self, repository: &Repository, reference: &str) -> ServiceResult<Bytes> {
        Ok(self.version.runtime.blobs.manifest(&self.locate_repository(repository).await?, reference).await?)
    }

    async fn measure(&mut self, file: &WebFile) -> ServiceResult<u64> {
        Ok(self.version.runtime.blobs.measure(&self.locate_file(file).await?).await?)
    }

    async fn fetch_blob(&mut self, blob: &Blob) -> ServiceResult<bool> {
        let store = &self.version.runtime.blobs;
        // A dry run downloads nothing, and goes on as if the download had worked.
        if self.dry_run.is_some() || store.get(blob).is_some() {
            return Ok(true);
        }
        Ok(store.fetch(blob, &self.locate(blob).await?)?)
    }

    async fn attach_blob(&mut self, body: BlobBody) -> ServiceResult<()> {
        let store = self.version.runtime.blobs.clone();
        let source = match store.get(&body.blob) {
            Some(open) => Source::Stored(open),
            None => Source::Remote(store, self.locate(&body.blob).await?),
        };
        let attach = self.attach.take().ok_or(Fault::Contract("it attached a second blob".into()))?;
        attach.send(Attachment { body, source }).ok();
        Ok(())
    }

    async fn fingerprint(&mut self, secret: &SecretRef) -> ServiceResult<String> {
        Ok(davit_gate::fingerprint(secret, self.secret(&secret.object).await?.as_deref())?)
    }

    async fn user_name(&mut self, credentials: &CredentialsRef) -> ServiceResult<String> {
        Ok(davit_gate::resolve_login(credentials, self.secret(&credentials.object).await?.as_deref())?.0)
    }

    fn record_metrics(&mut self, samples: Vec<Sample>) -> Result<(), Fault> {
        if self.version.role == Role::Active {
            let Manifest { name, metrics, .. } = self.version.manifest();
            self.version.runtime.plugin_metrics.record(name, metrics, samples, Instant::now());
        }
        Ok(())
    }

    fn now(&mut self) -> Timestamp {
        Timestamp::now()
    }

    fn fill_random(&mut self, bytes: &mut [u8]) {
        getrandom::fill(bytes).expect("the operating system provides randomness");
    }

    fn log(&mut self, level: Level, message: &str, at: Option<&str>) {
        let (plugin, object) = (self.version.name(), self.key.as_ref().map(tracing::field::display));
        match level {
            Level::Debug if !tracing::enabled!(tracing::Level::DEBUG) => {}
            _ if !self.version.may_log() => {}
            Level::Debug => tracing::debug!(plugin, object, at, "{message}"),
            Level::Info => tracing::info!(plugin, object, at, "{message}"),
            Level::Warn => tracing::warn!(plugin, object, at, "{message}"),
            Level::Error => tracing::error!(plugin, object, at, "{message}"),
        }
    }

    fn settings(&self) -> &Settings {
        self.version.plugin.settings()
    }

    fn wake(&mut self, key: ObjectRef) -> Result<(), Fault> {
        // In a dry run the other key would be woken for an effect that has not happened, and could wake this one in a loop.
        if self.dry_run.as_ref().is_some_and(DryRunCall::has_effects) {
            return Ok(());
        }
        let woken_by =
            self.key.as_ref().map_or("an informer or a request".into(), |own| format!("its pass over {own}"));
        let caller = self.key.as_ref().filter(|own| own.kind == key.kind).map(Key::from);
        let source = caller.as_ref().map_or(ChangeSource::Other, ChangeSource::Call);
        self.version.queue(&key.kind).wake(Key::from(&key), source, &woken_by)
    }

    fn set_verbosity(&mut self, level: u8) -> Result<Option<u8>, Fault> {
        let verbosity = &self.version.runtime.verbosity;
        Ok(if self.version.role == Role::Active { verbosity.replace(level) } else { verbosity.get() })
    }

    fn set_version(&mut self, operand: String, version: Option<String>) -> Result<(), Fault> {
        if self.version.role != Role::Active {
            return Ok(());
        }
        self.version.runtime.operands.set(self.version.name(), self.key.as_ref(), operand, version)
    }

    fn versions(&mut self) -> Vec<OperandVersion> {
        self.version.runtime.operands.all()
    }

    fn finish(&mut self) {
        let is_cached = |object: &ObjectRef| self.version.cache(&object.kind).store().version(&object.into()).is_some();
        let has_object = self.key.as_ref().is_some_and(is_cached);
        if let Some((report, call)) = self.version.dry_run().zip(self.dry_run.take()) {
            report.add(self.version.name(), self.key.clone(), has_object, call.plan);
        }
        if let Some(object) = &self.key {
            self.version.queue(&object.kind).replace_polls(&object.into(), std::mem::take(&mut self.polls), has_object);
        }
    }
}
