use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use davit_cluster::Watched;
use davit_contract::{Kind, ObjectRef};
use davit_gate::Guarded;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::{dry_run::Preview, host::Host, lane::Lane, shadow::Findings, wish::Choice};

/// Each plugin has its own allowance, so a busy one cannot crowd the others off the API server.
const CONCURRENT_API_REQUESTS: usize = 32;
const LOG_LINES_PER_SECOND: u32 = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Active,
    /// A candidate that is given the active version's calls.
    Shadow,
    /// A candidate with no active version, whose effects are only noted.
    DryRun,
}

/// One version of a plugin, with its hold on the caches and queues that it uses.
pub struct Version {
    pub host: Arc<Host>,
    pub guarded: Guarded,
    pub choice: Choice,
    pub role: Role,
    /// Takes its effects, if they are not to be sent.
    pub preview: Option<Arc<Preview>>,
    pub findings: Findings,
    /// Why it was stopped, for each object whose latest call it was stopped in.
    pub crashes: Mutex<BTreeMap<ObjectRef, String>>,
    pub caches: HashMap<Kind, Watched>,
    pub lanes: HashMap<Kind, Arc<Lane>>,
    pub api_turns: Semaphore,
    /// When the current second began, and the lines logged in it.
    logged: Mutex<(Instant, u32)>,
}

impl Version {
    /// Starts those of its watches that are not running already.
    pub fn new(host: Arc<Host>, guarded: Guarded, choice: Choice, role: Role) -> Self {
        let manifest = guarded.manifest();
        let caches = manifest.watches.iter().map(|watch| (watch.kind.clone(), host.cluster.watch(watch))).collect();
        let lane = |kind: &Kind| match role {
            Role::Active => host.lanes.get_or_insert_with(Lane::name(&manifest.name, kind), Lane::default),
            Role::Shadow | Role::DryRun => Arc::default(),
        };
        Self {
            lanes: manifest
                .controllers
                .iter()
                .map(|controller| (controller.kind.clone(), lane(&controller.kind)))
                .collect(),
            preview: if role == Role::DryRun { Some(Arc::default()) } else { host.preview.clone() },
            findings: Findings::default(),
            crashes: Mutex::default(),
            api_turns: Semaphore::new(CONCURRENT_API_REQUESTS),
            logged: Mutex::new((Instant::now(), 0)),
            host,
            guarded,
            choice,
            role,
            caches,
        }
    }

    pub fn name(&self) -> &str {
        &self.guarded.manifest().name
    }

    pub fn crash(&self) -> Option<String> {
        self.crashes.lock().first_key_value().map(|(object, fault)| format!("stopped at {object}: {fault}"))
    }

    /// Waits until every cache is current, or one fails. Returns whether each kind is namespaced.
    pub async fn sync(&self) -> Result<HashMap<Kind, bool>, String> {
        let mut scopes = HashMap::new();
        for watch in &self.guarded.manifest().watches {
            scopes.insert(watch.kind.clone(), self.caches[&watch.kind].try_sync().await?);
        }
        Ok(scopes)
    }

    /// Waits for the Lease, and then for the Policies, Plugins and caches to catch up with the previous leader's work.
    pub async fn may_start(&self) {
        self.host.leadership.acquired().await;
        self.host.policies_caught_up.subscribe().wait_for(|is_caught_up| *is_caught_up).await.ok();
        let may_run =
            |names: &Option<Vec<String>>| names.as_ref().is_some_and(|it| !it.iter().any(|it| it == self.name()));
        self.host.suspended.subscribe().wait_for(may_run).await.ok();
        for cache in self.caches.values() {
            cache.synced(|reason| tracing::warn!(plugin = self.name(), reason, "plugin waiting")).await;
        }
    }

    /// The sandbox bounds the lines of one call. This bounds those of many short calls.
    pub fn may_log(&self) -> bool {
        let (since, lines) = &mut *self.logged.lock();
        if since.elapsed() >= Duration::from_secs(1) {
            (*since, *lines) = (Instant::now(), 0);
        }
        *lines = lines.saturating_add(1);
        if *lines == LOG_LINES_PER_SECOND + 1 {
            tracing::warn!(plugin = self.name(), "dropping log lines beyond {LOG_LINES_PER_SECOND} a second");
        }
        *lines <= LOG_LINES_PER_SECOND
    }
}
