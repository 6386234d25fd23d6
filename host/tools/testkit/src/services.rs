//! The services behind the gate in a rig: the cluster in memory, the simulated BMCs and the simulated clock.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use davit_address::{Link, Origin};
use davit_contract::{
    Change, CredentialsRef, Error, ErrorKind, Fetch, ListOptions, Method, ObjectRef, Projection, Query, ReadOptions,
    Sample, SecretRef, Settings, SshCommand, Watch, Write,
    blob::{Blob, BlobBody, Repository, WebFile},
};
use davit_gate::{Credential, GatedPlugin};
use davit_services::{
    Backend, BmcHandle, Fault, Fetched, HostServices, Level, OperandVersion, Ran, RedfishWrite, Reply, ServiceResult,
};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{
    Author, Effect, LogLine, Mishap, Step,
    admission::admit,
    bmcs::{Connection, Content},
    state::{Polled, State, covered_by},
};

/// The reason of the fault with which a [`Mishap`] stops a plugin.
pub const SABOTAGED: &str = "the test stopped it";
/// How many of the latest samples a rig keeps.
const MAX_SAMPLES: usize = 1024;

pub struct TestServices {
    pub state: Arc<Mutex<State>>,
    pub gated: Arc<GatedPlugin>,
    /// Which of the state's plugins is being called.
    pub plugin: usize,
    pub key: Option<ObjectRef>,
}

fn stored(state: &State, object: &ObjectRef) -> Option<Vec<u8>> {
    state.api.objects.get(object).map(|object| object.to_string().into())
}

fn connect(state: &State, BmcHandle { target: bmc, .. }: &BmcHandle) -> Result<Connection, Error> {
    let credentials = bmc.credentials.as_ref().filter(|_| !state.assumes_logins);
    let login = credentials.map(|it| davit_gate::resolve_login(it, stored(state, &it.object).as_deref()));
    Ok(Connection { origin: bmc.origin.clone(), login: login.transpose()?.unwrap_or_default() })
}

fn perform<T>(
    state: &mut State,
    plugin: &GatedPlugin,
    effect: Effect,
    act: impl FnOnce(&mut State) -> Result<T, Error>,
) -> ServiceResult<T> {
    if state.subject.as_ref().is_some_and(|subject| *subject != plugin.manifest().name) {
        return Ok(act(state)?);
    }
    let crash = || Err(Fault::Crash(SABOTAGED.into()).into());
    let unknown = || Err(ErrorKind::OutcomeUnknown.because("no reply came").into());
    let mishap = (state.saboteur)(&effect);
    match mishap {
        Some(Mishap::CrashBefore) => return crash(),
        Some(Mishap::RequestLost) => return unknown(),
        Some(Mishap::Denied) => {
            return Err(ErrorKind::Denied
                .because("the test denied it")
                .with_retry_after(Duration::from_secs(1))
                .into());
        }
        Some(Mishap::CrashAfter | Mishap::ReplyLost) | None => state.effects.push(effect),
    }
    match (act(state), mishap) {
        (_, Some(Mishap::CrashAfter)) => crash(),
        (_, Some(_)) => unknown(),
        (result, None) => Ok(result?),
    }
}

#[async_trait]
impl Backend for TestServices {
    async fn preview(&mut self, write: &Write) -> Result<Option<Bytes>, Error> {
        let state = self.state.lock();
        Ok(Some(state.api.preview(write, Author::Plugin.client(), state.now())?.to_string().into()))
    }
}

#[async_trait]
impl HostServices for TestServices {
    fn cached(&mut self, target: &ObjectRef) -> ServiceResult<Option<Bytes>> {
        Ok(self.state.lock().plugins[self.plugin].stores[&target.kind].get(&target.into()))
    }

    fn find(&mut self, query: &Query) -> ServiceResult<Vec<Bytes>> {
        Ok(self.state.lock().plugins[self.plugin].stores[&query.kind].find(query))
    }

    fn count(&mut self, query: &Query) -> ServiceResult<usize> {
        Ok(self.state.lock().plugins[self.plugin].stores[&query.kind].count(query))
    }

    fn rows(&mut self, projection: &Projection) -> ServiceResult<Bytes> {
        let rows = self.state.lock().plugins[self.plugin].stores[&projection.kind].rows(projection);
        Ok(serde_json::to_vec(&rows).expect("rows are plain text").into())
    }

    fn report_unreadable(&mut self, target: &ObjectRef, _: &str, cause: &str) -> Result<(), Fault> {
        self.log(Level::Error, &format!("{target} is set aside: {cause}"), None);
        Ok(())
    }

    async fn live(&mut self, target: &ObjectRef) -> ServiceResult<Option<Bytes>> {
        let mut state = self.state.lock();
        state.api.check_served(&target.kind)?;
        let object = state.api.objects.get(target).cloned();
        Ok(object.inspect(|object| state.replied(&target.kind, object)).map(|object| object.to_string().into()))
    }

    async fn list(&mut self, query: &Query) -> ServiceResult<Vec<Bytes>> {
        self.state.lock().api.check_served(&query.kind)?;
        let Query { kind, namespace, selector, .. } = query.clone();
        let scope = Watch { namespace, selector, ..Watch::new(kind) };
        Ok(covered_by(&scope, &self.state.lock().api).map(|object| object.json.to_string().into()).collect())
    }

    async fn list_page(&mut self, query: &Query, options: &ListOptions) -> ServiceResult<Bytes> {
        let page = self.state.lock().api.list_page(query, options)?;
        Ok(serde_json::to_vec(&page).expect("a page is plain JSON").into())
    }

    async fn write(&mut self, write: Write) -> ServiceResult<Bytes> {
        let admitted = admit(&self.state, write.clone(), Author::Plugin).await;
        perform(&mut self.state.lock(), &self.gated, Effect::Cluster(write.clone()), |state| {
            let object = state.write(&admitted?, Author::Plugin)?;
            let is_scale = matches!(&write.change, Change::Patch(_, options) if options.scale);
            Ok(if is_scale { state.api.scale_of(&object) } else { object }.to_string().into())
        })
    }

    async fn redfish_read(&mut self, bmc: &BmcHandle, link: &Link, options: ReadOptions) -> ServiceResult<Reply> {
        let (mut state, path) = (self.state.lock(), link.as_str());
        let (connection, now) = (connect(&state, bmc)?, state.elapsed);
        if options.members {
            return Ok(state.bmcs.members(&connection, path, now)?);
        }
        let (reply, json) = state.bmcs.get(&connection, path, now)?;
        if let Some((poll, key)) = options.poll.zip(self.key.clone()) {
            let polled = Polled {
                connection,
                path: path.into(),
                due: now + Duration::from_millis(poll.interval_ms),
                poll,
                seen: Some(json),
            };
            state.plugins[self.plugin].polls.entry(key).or_default().push(polled);
        }
        Ok(reply)
    }

    async fn redfish_write(
        &mut self,
        bmc: &BmcHandle,
        RedfishWrite { method, link, mut body, options }: RedfishWrite,
    ) -> ServiceResult<Reply> {
        let (mut state, path) = (self.state.lock(), link.to_string());
        let (connection, now) = (connect(&state, bmc)?, state.elapsed);
        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        let effect =
            Effect::Redfish { origin: connection.origin.clone(), method, path: path.clone(), body: json.clone() };
        if !options.secrets.is_empty() {
            let value = |it: &SecretRef| davit_gate::resolve_secret(it, stored(&state, &it.object).as_deref());
            let values: Result<Vec<_>, _> = options.secrets.iter().map(|it| value(&it.secret)).collect();
            body = davit_gate::add_secrets(&body, &options.secrets, &values?)?;
        }
        if let Some(login) = &options.login {
            body = davit_gate::add_login(&body, login, stored(&state, &login.object).as_deref())?;
        }
        let content = match &options.upload {
            Some(upload) => Content::uploading(upload, &json, &state.registries.blob(&upload.blob)?),
            None => Content::json(body),
        };
        perform(&mut state, &self.gated, effect, |state| {
            options.if_match.iter().try_for_each(|tag| state.bmcs.check_tag(&connection, &path, tag, now))?;
            if let Some(bmc) = state.bmcs.at(&connection.origin) {
                state.show(Step::Requested { bmc, path: &path, body: &json });
            }
            state.bmcs.send(&connection, method, &path, content, now)
        })
    }

    async fn fetch(&mut self, request: Fetch, body: Bytes) -> ServiceResult<Fetched> {
        let mut state = self.state.lock();
        if let Some(reference) = request.authorization.as_ref().filter(|_| !state.assumes_logins) {
            Credential::resolve(reference, stored(&state, &reference.secret).as_deref())?;
        }
        let answer = |state: &mut State| match state.bmcs.replies.find(request.method, "", &request.url) {
            Some((status, body)) => Ok(Fetched { status, headers: Vec::new(), body }),
            None => Err(ErrorKind::Unreachable.because(format!("the test has no reply to {request}"))),
        };
        if request.method == Method::Get {
            return Ok(answer(&mut state)?);
        }
        let body = serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
        perform(
            &mut state,
            &self.gated,
            Effect::Http { method: request.method, url: request.url.clone(), body },
            answer,
        )
    }

    /// No simulated BMC has SSH, so the command counts as a POST to `ssh://HOST:PORT`, which takes a prepared reply.
    async fn ssh(&mut self, bmc: &BmcHandle, SshCommand { command, port, .. }: SshCommand) -> ServiceResult<Ran> {
        let (mut state, url) = (self.state.lock(), format!("ssh://{}:{port}", bmc.origin.host));
        connect(&state, bmc)?;
        let effect = Effect::Http { method: Method::Post, url: url.clone(), body: command.into() };
        perform(&mut state, &self.gated, effect, |state| match state.bmcs.replies.find(Method::Post, "", &url) {
            Some((status, output)) => Ok(Ran {
                exit_status: Some((status >= 300).into()),
                output: String::from_utf8_lossy(&output).into(),
                host_key: "SHA256:testkit".into(),
            }),
            None => Err(ErrorKind::Unreachable.because(format!("the test has no reply to POST {url}"))),
        })
    }

    fn refresh(&mut self, origin: &Origin) -> Result<bool, Fault> {
        let state = &mut *self.state.lock();
        let polls = state.plugins.iter_mut().flat_map(|running| running.polls.values_mut().flatten());
        let own = polls.filter(|polled| polled.connection.origin.parse().as_ref() == Ok(origin));
        Ok(own.map(|polled| polled.due = state.elapsed).count() > 0)
    }

    async fn read_manifest(&mut self, repository: &Repository, reference: &str) -> ServiceResult<Bytes> {
        let state = self.state.lock();
        if let Some(secret) = &repository.pull_secret {
            davit_gate::resolve_pull_secret(secret, stored(&state, secret).as_deref())?;
        }
        Ok(state.registries.get(repository, reference)?)
    }

    async fn measure(&mut self, file: &WebFile) -> ServiceResult<u64> {
        Ok(self.state.lock().registries.file(file)?.len() as u64)
    }

    async fn fetch_blob(&mut self, blob: &Blob) -> ServiceResult<bool> {
        Ok(self.state.lock().registries.blob(blob).map(|_| true)?)
    }

    async fn attach_blob(&mut self, body: BlobBody) -> ServiceResult<()> {
        Ok(self.state.lock().registries.attach(body)?)
    }

    async fn fingerprint(&mut self, secret: &SecretRef) -> ServiceResult<String> {
        Ok(davit_gate::fingerprint(secret, stored(&self.state.lock(), &secret.object).as_deref())?)
    }

    async fn user_name(&mut self, credentials: &CredentialsRef) -> ServiceResult<String> {
        Ok(davit_gate::resolve_login(credentials, stored(&self.state.lock(), &credentials.object).as_deref())?.0)
    }

    fn record_metrics(&mut self, samples: Vec<Sample>) -> Result<(), Fault> {
        let recorded = &mut self.state.lock().samples;
        recorded.extend(samples);
        recorded.drain(..recorded.len().saturating_sub(MAX_SAMPLES));
        Ok(())
    }

    fn now(&mut self) -> Timestamp {
        self.state.lock().now()
    }

    /// The bytes are the same on every run of a test.
    fn fill_random(&mut self, bytes: &mut [u8]) {
        let mut state = self.state.lock();
        for block in bytes.chunks_mut(32) {
            state.random_blocks += 1;
            block.copy_from_slice(&Sha256::digest(state.random_blocks.to_be_bytes())[..block.len()]);
        }
    }

    fn log(&mut self, _: Level, message: &str, source: Option<&str>) {
        let line = LogLine { object: self.key.clone(), message: message.into(), source: source.map(Into::into) };
        self.state.lock().log.push(line);
    }

    fn settings(&self) -> &Settings {
        self.gated.settings()
    }

    fn wake(&mut self, key: ObjectRef) -> Result<(), Fault> {
        self.state.lock().plugins[self.plugin].wake(&key);
        Ok(())
    }

    fn set_verbosity(&mut self, level: u8) -> Result<Option<u8>, Fault> {
        Ok(self.state.lock().verbosity.replace(level))
    }

    fn set_version(&mut self, operand: String, version: Option<String>) -> Result<(), Fault> {
        let (mut state, plugin) = (self.state.lock(), &self.gated.manifest().name);
        if state.versions.set(plugin, operand, version)? {
            for running in &mut state.plugins {
                let gated = running.gated.clone();
                let is_the_setter =
                    |key: &ObjectRef| gated.manifest().name == *plugin && self.key.as_ref() == Some(key);
                gated.keys_following_versions().filter(|key| !is_the_setter(key)).for_each(|key| running.wake(&key));
            }
        }
        Ok(())
    }

    fn versions(&mut self) -> Vec<OperandVersion> {
        self.state.lock().versions.all()
    }

    /// The rig commits each poll when it is asked for, so nothing is left to do.
    fn finish(&mut self) {}
}
