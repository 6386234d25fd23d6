//! Decides what `/readyz` says.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use davit_api::{Plugin, Policy};
use davit_cluster::{Cluster, Staleness};
use davit_contract::Resource;
use davit_policy::PolicyEngine;
use davit_servers::Readiness;

use crate::{
    error::StartError,
    registry::{Entry, Phase, PluginRegistry},
};

/// How long a new replica stays unready for plugins that are still being pulled or compiled.
const START_UP: Duration = Duration::from_secs(120);
/// How long a cache may fail before it counts. A restart of the API server interrupts every watch for a moment.
const STALE_AFTER: Duration = Duration::from_secs(15);

/// A replica is ready once it has read the Policies, and its bundled plugins run or only lack their CRDs. It stays
/// ready while the caches of those are current.
///
/// Files and Plugin objects count only at start-up. Otherwise one bad plugin would take the replica out of its
/// Services, and every webhook and listener with it.
pub struct ReadinessCheck {
    cluster: Arc<Cluster>,
    registry: Arc<PluginRegistry>,
    policies: Arc<PolicyEngine>,
    /// The names of the bundled plugins that are turned on.
    bundled: Vec<&'static str>,
    started: Instant,
    was_ready: AtomicBool,
}

impl ReadinessCheck {
    pub fn new(
        cluster: Arc<Cluster>,
        registry: Arc<PluginRegistry>,
        policies: Arc<PolicyEngine>,
        bundled: Vec<&'static str>,
    ) -> Self {
        Self { cluster, registry, policies, bundled, started: Instant::now(), was_ready: AtomicBool::new(false) }
    }

    pub fn check(&self) -> Readiness {
        let is_starting = !self.was_ready.load(Relaxed) && self.started.elapsed() < START_UP;
        let (mut entries, mut is_ready) = (self.registry.entries(), self.policies.is_loaded());
        let mut waiting =
            Vec::from_iter((!is_ready).then(|| "every write waits: the Policies have not been read".into()));
        self.bundled.iter().for_each(|name| _ = entries.entry(name.to_string()).or_default());
        for (name, entry) in entries.iter().filter(|(_, entry)| entry.active().is_none()) {
            let is_needed = self.is_needed(name, entry);
            is_ready &= match entry.phase {
                Phase::Starting => !is_needed && !is_starting,
                Phase::Blocked(StartError::KindNotServed(_)) => true,
                _ => !is_needed,
            };
            waiting.push(format!("{name} waits: {}", entry.phase.message()));
        }
        self.was_ready.fetch_or(is_ready && self.registry.has_plugin_objects(), Relaxed);

        let is_old = |staleness: &Staleness| staleness.since.elapsed() >= STALE_AFTER;
        for (kind, staleness) in self.cluster.staleness() {
            if let Some(Staleness { reason, .. }) = staleness.filter(is_old) {
                is_ready &= ![Policy::KIND, Plugin::KIND].contains(&kind);
                waiting.push(format!("the cache of {kind} is stale: {reason}"));
            }
        }
        for version in entries.iter().filter(|(name, it)| self.is_needed(name, it)).filter_map(|(_, it)| it.active()) {
            let required = version.manifest().watches.iter().filter(|watch| !watch.optional);
            is_ready &= !required.filter_map(|watch| version.cache(&watch.kind).staleness()).any(|it| is_old(&it));
        }
        Readiness { is_ready, waiting }
    }

    fn is_needed(&self, name: &str, entry: &Entry) -> bool {
        self.bundled.contains(&name) && entry.generation.is_none() && !entry.has_file
    }
}
