//! The real cluster and the real BMCs, as one call sees them from behind the gate.

use std::{collections::HashMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use davit_cluster::{Cause, Key, Watched};
use davit_contract::{
    BmcTarget, Error, ErrorKind, Fetch, Kind, Method, ObjectRef, Poll, Query, ReadOptions, Settings, Write,
};
use davit_gate::Credential;
use davit_redfish::{Bmc, Credentials, Subscription, Target};
use davit_sandbox::{Answer, Fault, Fetched, Level, OperandVersion, RedfishWrite, Reply, World};
use jiff::Timestamp;

use crate::{
    dry_run::Rehearsal,
    redfish,
    version::{Role, Version},
};

const MAX_POLLS: u32 = 16;
const MAX_POLLED_FIELDS: usize = 64;
const MAX_POLLED_FIELD_BYTES: usize = 256;

/// By origin and path.
pub type Polls = HashMap<(String, String), Subscription>;

pub struct LiveWorld {
    version: Arc<Version>,
    /// What is being reconciled, if anything is.
    key: Option<ObjectRef>,
    /// Any replica answers a request, be it HTTP, admission or DNS.
    needs_lease: bool,
    bmcs: Vec<(BmcTarget, Bmc)>,
    polls: Polls,
    /// In a dry run, it takes the effects.
    rehearsal: Option<Rehearsal>,
}

impl LiveWorld {
    pub fn for_key(version: Arc<Version>, key: ObjectRef) -> Self {
        Self::new(version, Some(key), true)
    }

    pub fn for_event(version: Arc<Version>) -> Self {
        Self::new(version, None, true)
    }

    pub fn for_request(version: Arc<Version>) -> Self {
        Self::new(version, None, false)
    }

    fn new(version: Arc<Version>, key: Option<ObjectRef>, needs_lease: bool) -> Self {
        let rehearsal = version.preview.as_ref().map(|_| Rehearsal::default());
        Self { version, key, needs_lease, bmcs: Vec::new(), polls: Polls::new(), rehearsal }
    }

    fn cache(&self, kind: &Kind) -> &Watched {
        self.version.caches.get(kind).expect("the gate lets through only kinds that are watched")
    }

    fn as_rehearsed(&self, target: &ObjectRef) -> Option<Option<Bytes>> {
        self.rehearsal.as_ref()?.as_written(target)
    }

    fn check_lease(&self) -> Result<(), Error> {
        let may_act = !self.needs_lease || self.version.host.leadership.holds();
        may_act
            .then_some(())
            .ok_or_else(|| ErrorKind::Denied.because("this replica is not the leader").with_reason("NotLeader"))
    }

    async fn open(&mut self, target: &BmcTarget) -> Result<Bmc, Error> {
        if let Some((_, bmc)) = self.bmcs.iter().find(|(opened, _)| opened == target) {
            return Ok(bmc.clone());
        }
        let (username, password) = match &target.credentials {
            Some(reference) => davit_gate::resolve_login(reference, self.secret(&reference.object).await?.as_deref())?,
            None => Default::default(),
        };
        let (origin, certificate_sha256) = (target.origin.clone(), target.certificate_sha256.clone());
        let opened = self.version.host.transport.open(Target {
            origin,
            credentials: Credentials { username, password },
            certificate_sha256,
        });
        let bmc = opened.map_err(redfish::error)?;
        self.bmcs.push((target.clone(), bmc.clone()));
        Ok(bmc)
    }

    async fn secret(&self, object: &ObjectRef) -> Result<Option<Bytes>, Error> {
        let cached = self.version.caches.get(&object.kind).and_then(|cache| cache.store().get(&object.into()));
        if cached.is_some() { Ok(cached) } else { self.get(object).await }
    }

    async fn get(&self, target: &ObjectRef) -> Result<Option<Bytes>, Error> {
        let _turn = self.version.api_turns.acquire().await;
        self.version.host.cluster.get(target).await
    }

    fn poll(&mut self, bmc: &Bmc, at: (String, String), poll: Poll, seen: &davit_redfish::Reply) -> Result<(), Fault> {
        let Some(object) = &self.key else { return Ok(()) };
        if poll.fields.len() > MAX_POLLED_FIELDS || poll.fields.iter().any(|field| field.len() > MAX_POLLED_FIELD_BYTES)
        {
            return Err(Fault::Contract(format!(
                "a poll takes at most {MAX_POLLED_FIELDS} fields of {MAX_POLLED_FIELD_BYTES} bytes"
            )));
        }
        let (lane, key) = (Arc::downgrade(&self.version.lanes[&object.kind]), Key::from(object));
        let wake = move || {
            lane.upgrade()
                .into_iter()
                .for_each(|lane| lane.push([key.clone()], Cause::Change, Some("a change on its BMC")))
        };
        let subscription = bmc.watch(&at.1, Duration::from_millis(poll.interval_ms), poll.fields, seen, wake);
        self.polls.insert(at, subscription);
        if self.polls.len() > MAX_POLLS as usize {
            Err(Fault::TooMany { what: "polls", limit: MAX_POLLS })
        } else {
            Ok(())
        }
    }
}

impl Drop for LiveWorld {
    fn drop(&mut self) {
        if let Some((preview, rehearsal)) = self.version.preview.as_ref().zip(self.rehearsal.take()) {
            preview.conclude(self.version.name(), self.key.clone(), rehearsal);
        }
        if let Some(object) = &self.key {
            self.version.lanes[&object.kind].replace_polls(&object.into(), std::mem::take(&mut self.polls));
        }
    }
}

#[async_trait]
impl World for LiveWorld {
    fn cached(&mut self, target: &ObjectRef) -> Answer<Option<Bytes>> {
        Ok(self.as_rehearsed(target).unwrap_or_else(|| self.cache(&target.kind).store().get(&target.into())))
    }

    fn find(&mut self, query: &Query) -> Answer<Vec<Bytes>> {
        Ok(self.cache(&query.kind).store().find(query))
    }

    fn count(&mut self, query: &Query) -> Answer<usize> {
        Ok(self.cache(&query.kind).store().count(query))
    }

    async fn live(&mut self, target: &ObjectRef) -> Answer<Option<Bytes>> {
        match self.as_rehearsed(target) {
            Some(object) => Ok(object),
            None => Ok(self.get(target).await?),
        }
    }

    async fn list(&mut self, query: &Query) -> Answer<Vec<Bytes>> {
        let _turn = self.version.api_turns.acquire().await;
        Ok(self.version.host.cluster.list(query).await?)
    }

    async fn write(&mut self, write: Write) -> Answer<Bytes> {
        if let Some(rehearsal) = &mut self.rehearsal {
            let cached = || self.version.caches.get(&write.target.kind)?.store().get(&(&write.target).into());
            let before = rehearsal.as_written(&write.target).unwrap_or_else(cached);
            return rehearsal.write(write, before);
        }
        let _turn = self.version.api_turns.acquire().await;
        self.check_lease()?;
        let written = self.version.host.cluster.write(&write).await;
        if let (Err(Error { kind: ErrorKind::OutcomeUnknown, .. }), Some(key)) = (&written, &self.key)
            && self.version.caches.contains_key(&write.target.kind)
        {
            self.version.lanes[&key.kind].doubts.lock().entry(key.into()).or_default().push(write.target);
        }
        Ok(written?)
    }

    async fn redfish_read(&mut self, target: &BmcTarget, path: &str, options: ReadOptions) -> Answer<Reply> {
        let bmc = self.open(target).await?;
        let max_age = Duration::from_millis(options.max_age_ms);
        let reply = match (&target.credentials, options.members) {
            (None, _) => bmc.root().await,
            (Some(_), true) => bmc.members(path, max_age).await,
            (Some(_), false) => bmc.get(path, max_age).await,
        };
        let reply = reply.map_err(redfish::error)?;
        if let Some(poll) = options.poll {
            self.poll(&bmc, (target.origin.clone(), path.into()), poll, &reply)?;
        }
        Ok(match &self.rehearsal {
            Some(rehearsal) => rehearsal.as_patched(&format!("{}{path}", target.origin), redfish::reply(reply)),
            None => redfish::reply(reply),
        })
    }

    async fn redfish_write(&mut self, target: &BmcTarget, mut write: RedfishWrite) -> Answer<Reply> {
        if let Some(rehearsal) = &mut self.rehearsal {
            return rehearsal.send(&target.origin, &write);
        }
        let bmc = self.open(target).await?;
        if let Some(login) = &write.options.login {
            write.body = davit_gate::add_login(&write.body, login, self.secret(&login.object).await?.as_deref())?;
        }
        let leadership = &self.version.host.leadership;
        Ok(redfish::reply(bmc.send(redfish::write(write), || leadership.holds()).await.map_err(redfish::error)?))
    }

    async fn fetch(&mut self, request: Fetch, body: Bytes) -> Answer<Fetched> {
        let is_effect = request.method != Method::Get;
        if let Some(rehearsal) = self.rehearsal.as_mut().filter(|_| is_effect) {
            return Err(rehearsal.fetch(&request).into());
        }
        let credential = match &request.authorization {
            Some(reference) => Some(Credential::resolve(reference, self.secret(&reference.secret).await?.as_deref())?),
            None => None,
        };
        let _turn = self.version.api_turns.acquire().await;
        if is_effect {
            self.check_lease()?;
        }
        Ok(self.version.host.outbound.fetch(&request, body, credential).await?)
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
        self.version.guarded.settings()
    }

    fn wake(&mut self, key: ObjectRef) -> Result<(), Fault> {
        // It would be woken for something that has not happened, and might wake this key in turn.
        if self.rehearsal.as_ref().is_some_and(Rehearsal::has_effects) {
            return Ok(());
        }
        let waker = self.key.as_ref().map_or("an informer or a request".into(), |own| format!("its pass over {own}"));
        self.version.lanes[&key.kind].wake(Key::from(&key), &waker)
    }

    fn set_verbosity(&mut self, level: u8) -> Result<Option<u8>, Fault> {
        let mut current = self.version.host.verbosity.lock();
        if self.version.role != Role::Active {
            return Ok(*current);
        }
        if *current != Some(level) {
            (self.version.host.set_verbosity)(level);
        }
        Ok(current.replace(level))
    }

    fn set_version(&mut self, operand: String, version: Option<String>) -> Result<(), Fault> {
        let (host, plugin) = (&self.version.host, self.version.name());
        if self.version.role == Role::Active && host.operands.lock().set(plugin, operand, version)? {
            for running in host.roster.running() {
                for key in running.guarded.followers_of_versions(plugin, self.key.as_ref()) {
                    running.lanes[&key.kind].push([Key::from(&key)], Cause::Change, Some("a new operand version"));
                }
            }
        }
        Ok(())
    }

    fn versions(&mut self) -> Vec<OperandVersion> {
        self.version.host.operands.lock().all()
    }
}
