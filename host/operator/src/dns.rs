//! A plugin as the zone behind a DNS server.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::SeqCst},
};

use async_trait::async_trait;
use davit_cluster::Subscription;
use davit_contract::dns::{Answer, Question};
use davit_dns::Zone;
use davit_sandbox::Failure;
use tokio::sync::Semaphore;

use crate::{version::Version, world::LiveWorld};

/// They wait for nothing, so more would only take memory.
const CONCURRENT_QUESTIONS: usize = 16;

pub struct PluginZone {
    version: Arc<Version>,
    changes: Arc<AtomicU64>,
    turns: Semaphore,
    _counting: Vec<Subscription>,
}

impl PluginZone {
    pub fn new(version: Arc<Version>) -> Self {
        let changes = Arc::new(AtomicU64::new(0));
        let count = |cache: &davit_cluster::Watched| {
            let changes = changes.clone();
            cache.subscribe(move |_| _ = changes.fetch_add(1, SeqCst))
        };
        let counting = version.caches.values().map(count).collect();
        Self { version, changes, turns: Semaphore::new(CONCURRENT_QUESTIONS), _counting: counting }
    }
}

#[async_trait]
impl Zone for PluginZone {
    fn generation(&self) -> u64 {
        self.changes.load(SeqCst)
    }

    async fn answer(&self, question: &Question) -> Option<Answer> {
        let _turn = self.turns.acquire().await;
        let (version, plugin) = (&self.version, self.version.name());
        match version.guarded.answer(LiveWorld::for_request(version.clone()), question).await {
            Ok(answer) => return Some(answer),
            Err(_) if !version.may_log() => {}
            Err(Failure::Error(error)) => tracing::warn!(plugin, ?question, %error, "DNS question failed"),
            Err(Failure::Fault(fault)) => tracing::error!(plugin, ?question, reason = %fault, "plugin stopped"),
        }
        None
    }
}
