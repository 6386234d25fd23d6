//! Runs a plugin on a recording, and stops it at the first effect that differs.

use std::{collections::VecDeque, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use davit_address::{Link, Origin};
use davit_contract::{
    CredentialsRef, Fetch, ListOptions, Manifest, ObjectRef, Projection, Query, ReadOptions, Sample, SecretRef,
    Setting, SettingError, SettingType, Settings, SshCommand, Write,
    blob::{Blob, BlobBody, Repository, WebFile},
};
use davit_services::{
    Backend, BmcHandle, Fault, Fetched, HostServices, Level, OperandVersion, Outcome, PluginExports, Ran, RedfishWrite,
    Reply, ServiceResult,
};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    Comparison, HostRequest, RecordedCall, Trace,
    format::{Step, describe},
    redact,
};

/// Runs a saved trace on a plugin. `given` supplies settings that the trace lacks, or overrides those that it has.
pub async fn replay(
    plugin: &impl PluginExports,
    trace: &Trace,
    given: impl Fn(&Setting) -> Result<Option<String>, String>,
) -> Result<Comparison, SettingError> {
    let recorded = |setting: &Setting| recorded_setting(&trace.settings, setting);
    let settings =
        Settings::resolve(&plugin.manifest().settings, |setting| Ok(given(setting)?.or_else(|| recorded(setting))))?;
    let mut steps = trace.steps.clone();
    steps.iter_mut().for_each(|step| step.ask.normalise_address());
    let replay = Replay::new(steps, vec![Arc::new(plugin.manifest().clone())], true, trace.outcome.clone());
    let player = replay.player.clone();
    let has_redacted_setting = redact::has_mark(&serde_json::json!(settings));
    let services =
        Playback { player: player.clone(), settings, now: trace.started, random: VecDeque::new(), caches: None };
    let mut comparison = replay.compare(&plugin.reconcile(Box::new(services), trace.key.clone(), trace.cause).await);
    if !comparison.is_same() && comparison.unanswered.is_none() {
        let is_same_build = plugin.digest().to_string() == trace.digest;
        let made_up = player.lock().made_up(is_same_build);
        comparison.unanswered = made_up.or(has_redacted_setting.then_some(HostRequest::Settings));
    }
    Ok(comparison)
}

/// Returns a setting's value among those of a trace, as the text that a flag would give.
pub fn recorded_setting(settings: &Value, setting: &Setting) -> Option<String> {
    Some(match settings.get(&setting.name)? {
        Value::String(text) => text.clone(),
        number if setting.r#type == SettingType::Duration => format!("{number}ms"),
        other => other.to_string(),
    })
}

/// One run on a recording.
pub struct Replay {
    player: Arc<Mutex<Player>>,
    recorded_outcome: String,
}

impl Replay {
    /// Prepares a shadow's run on an unredacted recording, and returns the services for that run.
    ///
    /// `caches` supplies the shadow's settings, and answers the cache reads that were not recorded. `admit` changes
    /// each recorded request as the shadow's gate will, and says whether the shadow may have its answer.
    pub fn for_shadow(
        recorded: &RecordedCall,
        shadow: Arc<Manifest>,
        caches: impl HostServices + 'static,
        shares_random: bool,
        admit: impl Fn(&mut HostRequest) -> bool,
    ) -> (Self, impl Backend + 'static) {
        let mut steps = recorded.recording.steps();
        steps.retain_mut(|step| admit(&mut step.ask));
        let replay = Self::new(steps, vec![recorded.call.manifest.clone(), shadow], false, recorded.outcome.clone());
        let services = Playback {
            player: replay.player.clone(),
            settings: caches.settings().clone(),
            now: recorded.call.started,
            random: if shares_random { recorded.recording.random.clone().into() } else { VecDeque::new() },
            caches: Some(Box::new(caches)),
        };
        (replay, services)
    }

    fn new(steps: Vec<Step>, manifests: Vec<Arc<Manifest>>, is_redacted: bool, recorded_outcome: String) -> Self {
        let player = Player {
            is_used: vec![false; steps.len()],
            steps,
            manifests,
            is_redacted,
            passed: 0,
            stopped_at: None,
            drew_random: false,
        };
        Self { player: Arc::new(Mutex::new(player)), recorded_outcome }
    }

    pub fn compare(self, result: &Result<Outcome, Fault>) -> Comparison {
        let player = self.player.lock();
        let effects = |steps: &[Step]| {
            steps
                .iter()
                .filter(|step| step.ask.is_effect())
                .map(|step| step.ask.clone().redacted(&player.manifests))
                .collect::<Vec<_>>()
        };
        let stopped_at = player.stopped_at.clone().map(|ask| ask.redacted(&player.manifests));
        Comparison {
            agreed: effects(&player.steps[..player.passed]),
            recorded: effects(&player.steps[player.passed..]).into_iter().next(),
            replayed_outcome: stopped_at.is_none().then(|| describe(result)),
            replayed: stopped_at.clone().filter(HostRequest::is_effect),
            unanswered: stopped_at.filter(|ask| !ask.is_effect()),
            recorded_outcome: self.recorded_outcome,
        }
    }
}

struct Player {
    steps: Vec<Step>,
    is_used: Vec<bool>,
    /// The manifests that say which kinds are secret.
    manifests: Vec<Arc<Manifest>>,
    is_redacted: bool,
    /// How many steps there are up to and including the last effect that the plugin has repeated.
    passed: usize,
    stopped_at: Option<HostRequest>,
    drew_random: bool,
}

impl Player {
    /// Returns a request whose answer in the replay was not the real one, and so may explain a difference.
    ///
    /// Every language's runtime draws random bytes, and few plugins depend on them. They count only for the recorded
    /// build, where nothing else can make a difference.
    fn made_up(&self, is_same_build: bool) -> Option<HostRequest> {
        let mut used = self.steps.iter().zip(&self.is_used).filter_map(|(step, is_used)| is_used.then_some(step));
        let redacted = used.find(|step| step.answer.as_ref().is_ok_and(redact::has_mark));
        redacted.map(|step| step.ask.clone()).or((is_same_build && self.drew_random).then_some(HostRequest::Random))
    }

    /// Finds the step that answers a request. Reads may come in any order and number, but only up to the next effect.
    fn find(&mut self, ask: &HostRequest) -> Option<&Step> {
        let next_effect = (self.passed..self.steps.len()).find(|at| self.steps[*at].ask.is_effect());
        let is_it = |at: &usize| self.steps[*at].ask == *ask;
        let at = if ask.is_effect() {
            self.passed = next_effect.filter(is_it)? + 1;
            self.passed - 1
        } else {
            let horizon = next_effect.unwrap_or(self.steps.len());
            let unused = (self.passed..horizon).filter(is_it).find(|at| !self.is_used[*at]);
            // An effect outdates every earlier answer except the time.
            unused.or_else(|| (if *ask == HostRequest::Now { 0 } else { self.passed }..horizon).rfind(is_it))?
        };
        self.is_used[at] = true;
        Some(&self.steps[at])
    }
}

struct Playback {
    player: Arc<Mutex<Player>>,
    settings: Settings,
    now: Timestamp,
    random: VecDeque<u8>,
    caches: Option<Box<dyn HostServices>>,
}

impl Playback {
    fn answer(&mut self, ask: HostRequest) -> ServiceResult<Value> {
        let mut player = self.player.lock();
        let ask = if player.is_redacted { ask.redacted(&player.manifests) } else { ask };
        match player.find(&ask) {
            Some(step) => Ok(step.answer.clone()?),
            None => {
                player.stopped_at = Some(ask);
                Err(Fault::Contract("it left the recording".into()).into())
            }
        }
    }

    fn read_cache<T>(
        &mut self,
        ask: HostRequest,
        recorded: impl FnOnce(Value) -> T,
        live: impl FnOnce(&mut dyn HostServices) -> ServiceResult<T>,
    ) -> ServiceResult<T> {
        let Some(caches) = &mut self.caches else { return self.answer(ask).map(recorded) };
        let answer = self.player.lock().find(&ask).map(|step| step.answer.clone());
        answer.map_or_else(|| live(caches.as_mut()), |answer| Ok(recorded(answer?)))
    }

    /// Returns the recorded answer to a request that cannot fail, if there is one.
    fn recall<T: serde::de::DeserializeOwned>(&mut self, ask: HostRequest) -> Option<T> {
        serde_json::from_value(self.player.lock().find(&ask)?.answer.clone().ok()?).ok()
    }
}

fn plain<T: serde::de::DeserializeOwned + Default>(value: Value) -> T {
    serde_json::from_value(value).unwrap_or_default()
}

fn bytes(value: &Value) -> Bytes {
    value.to_string().into()
}

fn object(value: Value) -> Option<Bytes> {
    (!value.is_null()).then(|| bytes(&value))
}

fn objects(value: Value) -> Vec<Bytes> {
    value.as_array().into_iter().flatten().map(bytes).collect()
}

fn fetched(value: Value) -> Fetched {
    let body = &value["body"];
    Fetched {
        headers: serde_json::from_value(value["headers"].clone()).unwrap_or_default(),
        body: body["text"].as_str().map_or_else(|| body["json"].to_string(), str::to_owned).into(),
        status: reply(value).status,
    }
}

fn reply(value: Value) -> Reply {
    Reply {
        status: value["status"].as_u64().and_then(|status| status.try_into().ok()).unwrap_or_default(),
        location: value["location"].as_str().map(Into::into),
        headers: plain(value["headers"].clone()),
        body: object(value["body"].clone()).unwrap_or_default().into(),
    }
}

impl Backend for Playback {
    /// A generated name is compared without its random part.
    fn name_suffix(&mut self) -> String {
        String::new()
    }
}

#[async_trait]
impl HostServices for Playback {
    fn cached(&mut self, target: &ObjectRef) -> ServiceResult<Option<Bytes>> {
        self.read_cache(HostRequest::Cached(target.clone()), object, |caches| caches.cached(target))
    }

    fn find(&mut self, query: &Query) -> ServiceResult<Vec<Bytes>> {
        self.read_cache(HostRequest::Find(query.clone()), objects, |caches| caches.find(query))
    }

    fn rows(&mut self, projection: &Projection) -> ServiceResult<Bytes> {
        self.read_cache(HostRequest::Rows(projection.clone()), |rows| bytes(&rows), |caches| caches.rows(projection))
    }

    fn count(&mut self, query: &Query) -> ServiceResult<usize> {
        let number = |count: Value| count.as_u64().unwrap_or_default() as usize;
        self.read_cache(HostRequest::Count(query.clone()), number, |caches| caches.count(query))
    }

    fn report_unreadable(&mut self, _: &ObjectRef, _: &str, _: &str) -> Result<(), Fault> {
        Ok(())
    }

    async fn live(&mut self, target: &ObjectRef) -> ServiceResult<Option<Bytes>> {
        self.answer(HostRequest::Live(target.clone())).map(object)
    }

    async fn list(&mut self, query: &Query) -> ServiceResult<Vec<Bytes>> {
        self.answer(HostRequest::List(query.clone())).map(objects)
    }

    async fn list_page(&mut self, query: &Query, options: &ListOptions) -> ServiceResult<Bytes> {
        self.answer(HostRequest::ListPage(query.clone(), options.clone())).map(|page| bytes(&page))
    }

    async fn write(&mut self, write: Write) -> ServiceResult<Bytes> {
        self.answer(HostRequest::Write(write)).map(|written| bytes(&written))
    }

    async fn redfish_read(&mut self, bmc: &BmcHandle, link: &Link, options: ReadOptions) -> ServiceResult<Reply> {
        self.answer(HostRequest::redfish_read(&bmc.origin, link, options.members)).map(reply)
    }

    async fn redfish_write(&mut self, bmc: &BmcHandle, write: RedfishWrite) -> ServiceResult<Reply> {
        self.answer(HostRequest::redfish_write(&bmc.origin, &write)).map(reply)
    }

    async fn fetch(&mut self, request: Fetch, body: Bytes) -> ServiceResult<Fetched> {
        self.answer(HostRequest::fetch(&request, &body)).map(fetched)
    }

    async fn ssh(&mut self, bmc: &BmcHandle, command: SshCommand) -> ServiceResult<Ran> {
        self.answer(HostRequest::ssh(&bmc.origin, &command)).map(plain)
    }

    fn refresh(&mut self, origin: &Origin) -> Result<bool, Fault> {
        Ok(self.recall(HostRequest::Refresh(origin.to_string())).unwrap_or_default())
    }

    async fn read_manifest(&mut self, repository: &Repository, reference: &str) -> ServiceResult<Bytes> {
        self.answer(HostRequest::ReadManifest(repository.clone(), reference.into())).map(|manifest| bytes(&manifest))
    }

    async fn measure(&mut self, file: &WebFile) -> ServiceResult<u64> {
        self.answer(HostRequest::Measure(file.clone())).map(plain)
    }

    async fn fetch_blob(&mut self, blob: &Blob) -> ServiceResult<bool> {
        self.answer(HostRequest::FetchBlob(blob.clone())).map(plain)
    }

    async fn attach_blob(&mut self, _: BlobBody) -> ServiceResult<()> {
        Ok(())
    }

    async fn fingerprint(&mut self, secret: &SecretRef) -> ServiceResult<String> {
        self.answer(HostRequest::Fingerprint(secret.clone())).map(plain)
    }

    async fn user_name(&mut self, credentials: &CredentialsRef) -> ServiceResult<String> {
        self.answer(HostRequest::UserName(credentials.clone())).map(plain)
    }

    fn record_metrics(&mut self, _: Vec<Sample>) -> Result<(), Fault> {
        Ok(())
    }

    fn now(&mut self) -> Timestamp {
        self.now = self.recall(HostRequest::Now).unwrap_or(self.now);
        self.now
    }

    /// After the recorded bytes it cycles through every value, so that a plugin that rejects some does not loop.
    fn fill_random(&mut self, bytes: &mut [u8]) {
        self.player.lock().drew_random = true;
        for (byte, value) in bytes.iter_mut().zip((0..=u8::MAX).cycle()) {
            *byte = self.random.pop_front().unwrap_or(value.wrapping_mul(101));
        }
    }

    fn log(&mut self, _: Level, _: &str, _: Option<&str>) {}

    fn settings(&self) -> &Settings {
        &self.settings
    }

    fn wake(&mut self, _: ObjectRef) -> Result<(), Fault> {
        Ok(())
    }

    fn set_verbosity(&mut self, level: u8) -> Result<Option<u8>, Fault> {
        Ok(self.recall(HostRequest::SetVerbosity(level)))
    }

    fn set_version(&mut self, _: String, _: Option<String>) -> Result<(), Fault> {
        Ok(())
    }

    fn versions(&mut self) -> Vec<OperandVersion> {
        let triples: Vec<[String; 3]> = self.recall(HostRequest::Versions).unwrap_or_default();
        triples.into_iter().map(|[plugin, operand, version]| OperandVersion { plugin, operand, version }).collect()
    }

    fn finish(&mut self) {
        self.caches.iter_mut().for_each(|caches| caches.finish());
    }
}
