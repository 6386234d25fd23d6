//! One version of a plugin, with the caches and queues that it uses.

mod proving;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use davit_api::Canary;
use davit_budget::{Account, Pool};
use davit_cluster::{CacheHandle, initial_keys};
use davit_contract::{Controller, Error, ErrorKind, Informer, Kind, Manifest, ObjectRef, Watch};
use davit_gate::GatedPlugin;
use davit_services::{Cause, Fault, Outcome};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{sync::Semaphore, task::JoinHandle};

use crate::{
    dry_run_report::{DryRunReport, Obstacle},
    events::EventCorrelator,
    informer_queue::InformerQueue,
    log_limiter::LogLimiter,
    queue::{ControllerId, ControllerQueue},
    runtime::{InformerId, Runtime},
    track_record::TrackRecord,
};

/// The most reconciles of one controller at a time. It can be high, since most of them are waiting for a BMC.
const MAX_CONCURRENT_RECONCILES: usize = 256;
/// Each plugin has its own limit, so that a busy one cannot crowd the others off the API server.
const MAX_CONCURRENT_API_REQUESTS: usize = 32;

/// How a version of a plugin runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The version reconciles, and its effects are sent unless the whole operator is in a dry run.
    Active,
    /// The version replays the active version's calls, and its effects are only compared.
    Shadow,
    /// The version is a shadow with no active version to follow. It reconciles, and its effects are only reported.
    DryRun,
}

/// A plugin that is ready to be called. Its watches end when the last version that uses them is dropped.
pub struct PluginVersion {
    pub plugin: GatedPlugin,
    pub role: Role,
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) api_permits: Semaphore,
    /// The account for the replies to the plugin's live lists and HTTP requests.
    pub(crate) replies: Account,
    pub(crate) events: Mutex<EventCorrelator>,
    caches: HashMap<Kind, CacheHandle>,
    queues: HashMap<Kind, Arc<ControllerQueue>>,
    dry_run: Option<Arc<DryRunReport>>,
    /// The fault of each object whose latest call the host stopped.
    faults: Mutex<BTreeMap<ObjectRef, String>>,
    log_limiter: LogLimiter,
    /// The version that reconciles a share of this one's objects in its place.
    canary: Mutex<Option<(Arc<PluginVersion>, Canary)>>,
    /// Kept only while the version has to prove itself.
    track_record: Mutex<Option<TrackRecord>>,
}

impl PluginVersion {
    /// Starts those of the plugin's watches that are not running already.
    pub fn new(runtime: Arc<Runtime>, plugin: GatedPlugin, role: Role) -> Self {
        let Manifest { name, watches, controllers, .. } = plugin.manifest();
        let queue = |kind: &Kind| match role {
            Role::Active => runtime.queues.get_or_insert_with(ControllerId::new(name, kind), ControllerQueue::default),
            Role::Shadow | Role::DryRun => Arc::default(),
        };
        Self {
            caches: watches.iter().map(|watch| (watch.kind.clone(), runtime.cluster.watch(watch))).collect(),
            queues: controllers.iter().map(|controller| (controller.kind.clone(), queue(&controller.kind))).collect(),
            dry_run: if role == Role::DryRun { Some(Arc::default()) } else { runtime.dry_run.clone() },
            api_permits: Semaphore::new(MAX_CONCURRENT_API_REQUESTS),
            replies: Account::new(&runtime.budget, Pool::Replies),
            events: Mutex::new(EventCorrelator::new(Instant::now())),
            faults: Mutex::default(),
            log_limiter: LogLimiter::new(),
            canary: Mutex::default(),
            track_record: Mutex::default(),
            plugin,
            role,
            runtime,
        }
    }

    pub fn manifest(&self) -> &Manifest {
        self.plugin.manifest()
    }

    pub fn name(&self) -> &str {
        &self.manifest().name
    }

    /// The report that takes this version's effects, if they are not to be sent.
    pub fn dry_run(&self) -> Option<&DryRunReport> {
        self.dry_run.as_deref()
    }

    /// The cache of each kind that the manifest watches.
    pub fn caches(&self) -> &HashMap<Kind, CacheHandle> {
        &self.caches
    }

    /// Panics unless the manifest watches the kind. The manifest's check and the gate rule that out.
    pub fn cache(&self, kind: &Kind) -> &CacheHandle {
        &self.caches[kind]
    }

    /// The queue of each of the manifest's controllers.
    pub fn queues(&self) -> &HashMap<Kind, Arc<ControllerQueue>> {
        &self.queues
    }

    /// Panics unless the manifest has a controller for the kind. The gate rules that out.
    pub fn queue(&self, kind: &Kind) -> &Arc<ControllerQueue> {
        &self.queues[kind]
    }

    /// How many of the controller's reconciles may run at once.
    pub fn concurrency(&self, controller: &Controller) -> usize {
        let setting = controller.concurrency_setting.as_ref().and_then(|name| self.plugin.settings().get(name));
        let most = if controller.serial { 1 } else { MAX_CONCURRENT_RECONCILES };
        setting.and_then(Value::as_u64).map_or(most, |asked| (asked as usize).clamp(1, most))
    }

    /// Queues every key of the controller, as at its start.
    pub fn queue_all_keys(&self, controller: &Controller) {
        let keys = initial_keys(controller, &self.cache(&controller.kind).store());
        self.queue(&controller.kind).push(keys, Cause::Start, None);
    }

    /// Waits until every cache is current. Fails as soon as a cache does.
    pub async fn sync(&self) -> Result<(), String> {
        for watch in &self.manifest().watches {
            self.cache(&watch.kind).try_sync().await?;
        }
        Ok(())
    }

    /// Runs a call in a task that a shutdown waits for, and that no caller can cancel halfway through a write.
    pub fn spawn_call<T: Send + 'static>(&self, call: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        self.runtime.calls.spawn(call)
    }

    /// Counts a log line against the plugin's rate, and returns whether it may be written.
    pub fn may_log(&self) -> bool {
        self.log_limiter.allows(self.name())
    }

    /// The fault of each object whose latest call the host stopped.
    pub fn faults(&self) -> BTreeMap<ObjectRef, String> {
        self.faults.lock().clone()
    }

    /// Describes one of the [`Self::faults`], if there are any.
    pub fn first_fault(&self) -> Option<String> {
        self.faults.lock().first_key_value().map(|(object, fault)| format!("stopped at {object}: {fault}"))
    }

    /// Waits for the Lease, and then until the Policies, the Plugins and the caches show the previous leader's work.
    pub(crate) async fn wait_until_it_may_act(&self) {
        self.runtime.start.wait(self.name()).await;
        for cache in self.caches.values() {
            cache.synced(|reason| tracing::warn!(plugin = self.name(), reason, "plugin waiting")).await;
        }
    }

    /// Returns the informer's queue, which the previous version hands on if it had the same informer.
    pub(crate) fn informer_queue(&self, informer: &Informer) -> Arc<InformerQueue> {
        let Watch { kind, namespace, selector, .. } =
            self.manifest().watch(&informer.kind).expect("the manifest's check found a watch for it").clone();
        let id = InformerId {
            plugin: self.name().into(),
            is_dry_run: self.role == Role::DryRun,
            informer: informer.name.clone(),
            kind: kind.clone(),
            namespace: namespace.clone(),
            selector: selector.clone(),
        };
        let watch = Watch { namespace, selector, ..Watch::new(kind) };
        self.runtime.informer_queues.get_or_insert_with(id, || InformerQueue::new(self.runtime.cluster.watch(&watch)))
    }

    /// Registers the keys to queue whenever a plugin sets an operand's version. They replace this plugin's earlier ones.
    pub(crate) fn follow_operand_versions(&self) {
        let with_queue = |key: ObjectRef| (key.clone(), Arc::downgrade(self.queue(&key.kind)));
        self.runtime
            .operands
            .set_followers(self.name(), self.plugin.keys_following_versions().map(with_queue).collect());
    }

    fn obstacle(&self, object: &ObjectRef, result: &Result<Outcome, Fault>) -> Option<Obstacle> {
        match (self.runtime.gate.policies.refusal(&(self.name().into(), object.clone())), result) {
            (Some((effect, violation)), _) => Some(Obstacle::Held { effect, message: violation.message }),
            (None, Ok(Outcome::Done | Outcome::AgainAfter(_))) => None,
            (None, Ok(Outcome::Transient(error) | Outcome::Terminal(error))) => {
                Some(Obstacle::Failed(error.to_string()))
            }
            (None, Err(fault)) => Some(Obstacle::Failed(fault.to_string())),
        }
    }

    /// Logs how a call ended, and remembers a fault for the Plugin's status.
    pub(crate) fn report_call(&self, object: &ObjectRef, result: Result<Outcome, Fault>, retry_in: Option<Duration>) {
        let (plugin, retry_in) = (self.name(), retry_in.map(tracing::field::debug));
        if let Some(report) = self.runtime.dry_run.as_ref().filter(|_| self.role == Role::Active) {
            report.set_obstacle(plugin, object, self.obstacle(object, &result));
        }
        match &result {
            Err(fault) => self.faults.lock().insert(object.clone(), fault.to_string()),
            Ok(_) => self.faults.lock().remove(object),
        };
        match result {
            Ok(Outcome::Done | Outcome::AgainAfter(_)) => tracing::debug!(plugin, %object, "reconciled"),
            Ok(Outcome::Transient(error)) if error.kind == ErrorKind::Conflict => {
                tracing::debug!(plugin, %object, %error, "conflict")
            }
            // A Policy's refusal is in the audit log already.
            Ok(Outcome::Transient(Error { kind: ErrorKind::Denied, retry_after: Some(_), .. })) => {}
            _ if !self.may_log() => {}
            Ok(Outcome::Transient(error)) => {
                tracing::warn!(plugin, %object, reason = error.reason, %error, retry_in, "reconcile failed")
            }
            Ok(Outcome::Terminal(error)) => {
                tracing::error!(plugin, %object, reason = error.reason, %error, "reconcile gave up")
            }
            Err(fault) => tracing::error!(plugin, %object, reason = %fault, retry_in, "plugin stopped"),
        }
    }
}
