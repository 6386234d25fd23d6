use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use davit_cluster::Watched;
use davit_contract::Kind;
use davit_gate::Guarded;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::{dispatch::Lane, host::Host, roster::Obstacle};

/// Each plugin has its own allowance, so a busy one cannot crowd the others off the API server.
const CONCURRENT_API_REQUESTS: usize = 32;
const LOG_LINES_PER_SECOND: u32 = 500;

/// One version of a plugin, with its hold on the caches and queues that it uses.
pub struct Version {
    pub host: Arc<Host>,
    pub guarded: Guarded,
    pub caches: HashMap<Kind, Watched>,
    pub lanes: HashMap<Kind, Arc<Lane>>,
    pub api_turns: Semaphore,
    /// When the current second began, and the lines logged in it.
    logged: Mutex<(Instant, u32)>,
}

impl Version {
    /// Starts those of its watches that are not running already.
    pub fn new(host: Arc<Host>, guarded: Guarded) -> Self {
        let manifest = guarded.manifest();
        let caches = manifest.watches.iter().map(|watch| (watch.kind.clone(), host.cluster.watch(watch))).collect();
        let kinds = manifest.controllers.iter().map(|controller| &controller.kind);
        let lane = |kind: &Kind| {
            host.lanes.get_or_insert_with([&manifest.name, kind.group(), &kind.kind].map(str::to_owned), Lane::default)
        };
        let lanes = kinds.map(|kind| (kind.clone(), lane(kind))).collect();
        let (api_turns, logged) = (Semaphore::new(CONCURRENT_API_REQUESTS), Mutex::new((Instant::now(), 0)));
        Self { host, guarded, caches, lanes, api_turns, logged }
    }

    pub fn name(&self) -> &str {
        &self.guarded.manifest().name
    }

    /// Waits until every cache is current. Returns whether each kind is namespaced.
    pub async fn synced(&self) -> HashMap<Kind, bool> {
        let mut scopes = HashMap::new();
        for watch in &self.guarded.manifest().watches {
            let on_obstacle = |reason: &str| self.host.report_waiting(self.name(), &Obstacle::Other(reason.into()));
            scopes.insert(watch.kind.clone(), self.caches[&watch.kind].synced(on_obstacle).await);
        }
        scopes
    }

    /// Waits for the Lease, and then for the Policies and caches to catch up with the previous leader's work.
    pub async fn may_start(&self) {
        self.host.leadership.acquired().await;
        self.host.policies_caught_up.subscribe().wait_for(|is_caught_up| *is_caught_up).await.ok();
        self.synced().await;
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
