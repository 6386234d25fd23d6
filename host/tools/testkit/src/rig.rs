//! The rig, through which a test starts plugins and BMCs and looks at them.
//!
//! `rig/objects.rs` has its cluster, and `rig/clock.rs` makes it run.

mod clock;
mod objects;

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use davit_cluster::KeyState;
use davit_contract::{Error, Manifest, ObjectRef, Sample, Settings, Verdict, crd::Definition, dns};
use davit_gate::{GatedPlugin, SetupError};
use davit_services::{Cause, Fault, HttpRequest, HttpResponse, OperandVersion, Outcome};
use davit_sim::{BmcConfig, Service};
use davit_trace::Trace;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    Api, Canned, Effect, Held, LogLine, Mishap, Observer, admission,
    load::{block_on, given, load},
    services::{SABOTAGED, TestServices},
    state::{Running, State},
};

pub struct Rig {
    state: Arc<Mutex<State>>,
    delivers_registrations: bool,
}

/// A lenient rig, which takes partial objects and needs no definition for a custom kind.
impl Default for Rig {
    fn default() -> Self {
        Self::new(Api::default())
    }
}

impl Rig {
    /// Makes a rig that is as demanding as a cluster that Davit is installed on. It has Davit's and the metal kinds,
    /// applies the plugins' admission rules, and collects garbage.
    pub fn strict() -> Self {
        let rig = Self::with_definitions(Api::strict()).expect("the bundled definitions are valid");
        rig.apply_admission(true);
        rig.collect_garbage(true);
        rig
    }

    /// Makes a rig on this API server, and installs Davit's and the metal kinds there.
    pub fn with_definitions(mut api: Api) -> Result<Self, Error> {
        static DEFINITIONS: LazyLock<Vec<Value>> =
            LazyLock::new(|| davit_api::crds().chain(metal_api::crds::all()).map(Definition::into_json).collect());
        DEFINITIONS.iter().try_for_each(|definition| api.define(definition))?;
        Ok(Self::new(api))
    }

    fn new(api: Api) -> Self {
        Self { state: Arc::new(Mutex::new(State::new(api))), delivers_registrations: true }
    }

    /// Starts a plugin, in place of any of the same name. A file setting is given as its text, and
    /// settings that the plugin does not declare are passed over.
    pub fn start(&self, component: &[u8], settings: &[(&str, &str)]) -> Result<(), SetupError> {
        let plugin = load(component);
        let settings = Settings::resolve(&plugin.manifest().settings, given(settings))?;
        let gate = self.state.lock().gate.clone();
        let gated = Arc::new(block_on(GatedPlugin::new(plugin, settings, gate))?);
        let state = &mut *self.state.lock();
        let Manifest { definitions, watches, .. } = gated.manifest();
        let mut required = watches.iter().filter(|watch| !watch.optional);
        let served = definitions.iter().try_for_each(|definition| state.api.define(definition));
        let served = served.and_then(|()| required.try_for_each(|watch| state.api.check_served(&watch.kind)));
        served.map_err(|error| SetupError::Objection(error.message))?;
        state.plugins.retain(|running| running.gated.manifest().name != gated.manifest().name);
        state.plugins.push(Running::start(gated, &state.api));
        Ok(())
    }

    /// Stops every plugin, and with them their admission rules.
    pub fn stop_plugins(&self) {
        self.state.lock().plugins.clear();
    }

    pub fn has_plugins(&self) -> bool {
        !self.state.lock().plugins.is_empty()
    }

    /// The simulated time since the rig was made.
    pub fn elapsed(&self) -> Duration {
        self.state.lock().elapsed
    }

    /// Sets the simulated clock, without running what falls due.
    pub fn set_clock(&self, now: Timestamp) {
        let state = &mut *self.state.lock();
        state.epoch = now - state.elapsed;
    }

    /// Lets requests that have a prepared reply pass without the secret that holds their login.
    pub fn assume_logins(&self) {
        self.state.lock().assumes_logins = true;
    }

    /// The time until the plugin reconciles this key again by itself, or `None` if it waits for a change.
    pub fn next_pass(&self, plugin: &str, key: &ObjectRef) -> Option<Duration> {
        let plugin = self.find(|gated| gated.manifest().name == plugin);
        let state = self.state.lock();
        Some(match state.plugins[plugin].queues.get(&key.kind)?.state(&key.into())? {
            KeyState::Sleeping { until } | KeyState::Penalized { until } => until - (state.started + state.elapsed),
            KeyState::Ready { .. } | KeyState::Running { .. } => Duration::ZERO,
        })
    }

    /// Shows `observer` every step from now on, in place of any earlier one.
    pub fn observe(&self, observer: impl Observer + 'static) {
        self.state.lock().observer = Some(Box::new(observer));
    }

    pub fn stop_observing(&self) {
        self.state.lock().observer = None;
    }

    /// Adds a simulated BMC at `scheme://host:port`. No socket is opened there.
    pub fn add_bmc(&self, origin: &str, config: BmcConfig) {
        self.state.lock().bmcs.add(origin, Service::new(config));
    }

    pub fn remove_bmc(&self, origin: &str) {
        self.state.lock().bmcs.remove(origin);
    }

    /// Has the BMC at `origin` answer at `alias` too, as at a second address or under a host name.
    pub fn alias_bmc(&self, origin: &str, alias: &str) {
        self.state.lock().bmcs.alias(origin, alias);
    }

    /// Gives a BMC another address. [`Self::with_bmc`] finds it by either.
    pub fn move_bmc(&self, from: &str, to: &str) {
        let bmcs = &mut self.state.lock().bmcs;
        let number = bmcs.alias(from, to);
        bmcs.remove(from);
        bmcs.former_origins.insert(from.into(), number);
    }

    pub fn with_bmc<T>(&self, origin: &str, action: impl FnOnce(&mut Service) -> T) -> T {
        let bmcs = &mut self.state.lock().bmcs;
        let number = bmcs.at(origin).or_else(|| bmcs.former_origins.get(origin).copied());
        action(number.and_then(|number| bmcs.service_mut(number)).expect("the rig has a BMC at that origin"))
    }

    /// Returns a resource of the BMC at `origin` as it is now, or null. The BMC sees no request.
    pub fn redfish(&self, origin: &str, path: &str) -> Value {
        let now = self.elapsed();
        self.with_bmc(origin, |service| service.peek(path, now)).unwrap_or_default()
    }

    /// Answers a request with this reply from now on, in place of any earlier one.
    pub fn reply(&self, reply: Canned) {
        self.state.lock().bmcs.replies.0.push(reply);
    }

    /// Takes back every [`Self::reply`].
    pub fn forget_replies(&self) {
        self.state.lock().bmcs.replies.0.clear();
    }

    /// Puts a manifest or a blob into an OCI repository such as `registry.example/os`, and returns its digest.
    pub fn push(&self, repository: &str, tag: Option<&str>, content: &[u8]) -> String {
        self.state.lock().registries.push(repository, tag, content)
    }

    /// Puts a file on a web server, from which a plugin can have the host download it.
    pub fn publish(&self, url: &str, content: &[u8]) {
        self.state.lock().registries.files.insert(url.into(), content.to_vec().into());
    }

    /// Has every request to an OCI registry fail with this error, or ends that.
    pub fn fail_registries(&self, failure: Option<Error>) {
        self.state.lock().registries.failure = failure;
    }

    /// Has `take_effects`, `held` and `sabotage` pass over all other plugins.
    pub fn focus_on(&self, plugin: &str) {
        self.state.lock().subject = Some(plugin.into());
    }

    /// Whether simulated machines that boot from the network post to the listener `registry`, or the first. They do
    /// by default.
    pub fn deliver_registrations(&mut self, deliver: bool) {
        self.delivers_registrations = deliver;
    }

    /// Keeps what the test writes out of the caches, until `resume_watches`.
    pub fn stall_watches(&self) {
        self.state.lock().backlog.get_or_insert_default();
    }

    pub fn resume_watches(&self) {
        let mut state = self.state.lock();
        state.backlog.take().into_iter().flatten().for_each(|(kind, written)| state.deliver(&kind, &written));
    }

    /// Has `saboteur` decide the fate of each effect from now on.
    pub fn sabotage(&self, saboteur: impl FnMut(&Effect) -> Option<Mishap> + Send + 'static) {
        self.state.lock().saboteur = Box::new(saboteur);
    }

    /// Returns the effects that were carried out since this method was last called.
    pub fn take_effects(&self) -> Vec<Effect> {
        std::mem::take(&mut self.state.lock().effects)
    }

    /// Returns the objects that Policies hold at present, once for each rule.
    pub fn held(&self) -> Vec<Held> {
        self.state.lock().held()
    }

    /// What plugins have logged, and the errors that their passes ended with.
    pub fn log(&self) -> Vec<String> {
        self.log_lines().into_iter().map(|line| line.message).collect()
    }

    /// Like [`Self::log`], with the object and the place in the source of each line.
    pub fn log_lines(&self) -> Vec<LogLine> {
        self.state.lock().log.clone()
    }

    /// The latest calls, oldest first, as the operator would hand them out.
    pub fn traces(&self) -> Vec<Trace> {
        let archive = self.state.lock().gate.traces.clone();
        archive.index().iter().filter_map(|call| archive.trace(call["id"].as_u64()?)).collect()
    }

    pub fn versions(&self) -> Vec<OperandVersion> {
        self.state.lock().versions.all()
    }

    /// What a plugin last set the operator's verbosity to.
    pub fn verbosity(&self) -> Option<u8> {
        self.state.lock().verbosity
    }

    /// Asks the first plugin that has a DNS server for a name.
    pub fn resolve(&self, name: &str, r#type: u16) -> dns::Answer {
        let services = self.services(self.find(|gated| gated.manifest().dns.is_some()), None);
        let question = dns::Question { labels: name.split_terminator('.').map(str::to_lowercase).collect(), r#type };
        block_on(services.gated.clone().answer(services, &question))
            .unwrap_or_else(|failure| panic!("{name}: {failure:?}"))
    }

    /// Reconciles one key once, bypassing the queue.
    pub fn reconcile(&self, plugin: &str, key: &ObjectRef) -> Result<Outcome, Fault> {
        self.try_reconcile(plugin, key).unwrap_or_else(|first_error| panic!("{first_error}"))
    }

    /// Like [`Self::reconcile`], but returns what went wrong around the call, such as a webhook's crash.
    pub fn try_reconcile(&self, plugin: &str, key: &ObjectRef) -> Result<Result<Outcome, Fault>, String> {
        let result = self.call(self.find(|gated| gated.manifest().name == plugin), key, Cause::Change);
        self.take_error().map(|()| result)
    }

    /// Sends an HTTP request to the first listener of the first plugin that has one.
    pub fn request(&self, method: &str, target: &str, body: &[u8]) -> HttpResponse {
        self.request_with(method, target, &[], body)
    }

    /// Like [`Self::request`], with headers. The header `davit-peer-address` stands for the client's address.
    pub fn request_with(&self, method: &str, target: &str, headers: &[(&str, &str)], body: &[u8]) -> HttpResponse {
        self.request_to("", method, target, headers, body)
    }

    /// Like [`Self::request_with`], to the listener of this name if a plugin has one. A blob is the response's body.
    pub fn request_to(
        &self,
        listener: &str,
        method: &str,
        target: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> HttpResponse {
        match self.try_request(listener, method, target, headers, body) {
            Ok(response) => response,
            Err(fault) if fault.to_string().contains(SABOTAGED) => {
                HttpResponse { status: 500, headers: Vec::new(), body: Vec::new() }
            }
            Err(fault) => panic!("the plugin was stopped: {fault}"),
        }
    }

    /// Takes the latest samples that plugins have recorded for their metrics.
    pub fn take_samples(&self) -> Vec<Sample> {
        std::mem::take(&mut self.state.lock().samples).into()
    }

    fn try_request(
        &self,
        preferred: &str,
        method: &str,
        target: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<HttpResponse, Fault> {
        let listeners = |(plugin, running): (usize, &Running)| {
            running.gated.manifest().listeners.clone().into_iter().map(move |listener| (plugin, listener))
        };
        let chosen =
            self.state.lock().plugins.iter().enumerate().flat_map(listeners).min_by_key(|(_, it)| it.name != preferred);
        let (plugin, listener) = chosen.expect("a plugin with a listener has been started");
        let services = self.services(plugin, None);
        let gated = services.gated.clone();
        let request = HttpRequest {
            listener: listener.name.clone(),
            method: method.into(),
            target: target.into(),
            headers: headers.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect(),
            body: body.into(),
        };
        let response = block_on(gated.handle(services, &listener, request));
        let attached = self.state.lock().registries.attached.take();
        response.map(|it| HttpResponse { body: attached.filter(|_| it.status == 200).unwrap_or(it.body), ..it })
    }

    /// Has a plugin review a change. For a creation `old` is null, and for a deletion `new` is.
    pub fn review(&self, plugin: &str, old: &Value, new: &Value) -> Verdict {
        let services = self.services(self.find(|gated| gated.manifest().name == plugin), None);
        block_on(services.gated.clone().review(services, admission::request(old, new).to_string().into()))
            .unwrap_or_else(|fault| panic!("the plugin was stopped: {fault}"))
    }

    fn take_error(&self) -> Result<(), String> {
        self.state.lock().first_error.take().map_or(Ok(()), Err)
    }

    fn find(&self, wanted: impl Fn(&GatedPlugin) -> bool) -> usize {
        self.state
            .lock()
            .plugins
            .iter()
            .position(|running| wanted(&running.gated))
            .expect("such a plugin has been started")
    }

    fn services(&self, plugin: usize, key: Option<ObjectRef>) -> TestServices {
        TestServices { state: self.state.clone(), gated: self.state.lock().plugins[plugin].gated.clone(), plugin, key }
    }

    fn call(&self, plugin: usize, key: &ObjectRef, cause: Cause) -> Result<Outcome, Fault> {
        self.state.lock().plugins[plugin].polls.remove(key);
        let services = self.services(plugin, Some(key.clone()));
        block_on(services.gated.clone().reconcile(services, key.clone(), cause, None)).result
    }
}
