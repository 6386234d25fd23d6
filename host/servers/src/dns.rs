//! Puts a DNS server's questions to a plugin.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::SeqCst},
};

use async_trait::async_trait;
use davit_cluster::{CacheHandle, Subscription};
use davit_contract::dns::{Answer, Question};
use davit_controller::{LiveServices, PluginVersion};
use davit_dns::Zone;
use davit_services::Failure;
use tokio::sync::Semaphore;

/// A DNS call reads only caches and never waits, so more calls at once would only take memory.
const CONCURRENT_QUESTIONS: usize = 16;

pub struct PluginZone {
    version: Arc<PluginVersion>,
    /// Counts the events of the plugin's caches. The DNS server drops its cached answers when the count changes.
    changes: Arc<AtomicU64>,
    permits: Semaphore,
    _subscriptions: Vec<Subscription>,
}

impl PluginZone {
    pub fn new(version: Arc<PluginVersion>) -> Self {
        let changes = Arc::new(AtomicU64::new(0));
        let count = |cache: &CacheHandle| {
            let changes = changes.clone();
            cache.subscribe(move |_| _ = changes.fetch_add(1, SeqCst))
        };
        let subscriptions = version.caches().values().map(count).collect();
        Self { version, changes, permits: Semaphore::new(CONCURRENT_QUESTIONS), _subscriptions: subscriptions }
    }
}

#[async_trait]
impl Zone for PluginZone {
    fn generation(&self) -> u64 {
        self.changes.load(SeqCst)
    }

    async fn answer(&self, question: &Question) -> Option<Answer> {
        let _permit = self.permits.acquire().await;
        let (version, plugin) = (&self.version, self.version.name());
        let answer = version.plugin.answer(LiveServices::for_request(version.clone()), question).await;
        if let Err(Failure::Fault(fault)) = &answer {
            version.note_stopped_request(fault);
        }
        match answer {
            Ok(answer) => return Some(answer),
            Err(_) if !version.may_log() => {}
            Err(Failure::Error(error)) => tracing::warn!(plugin, ?question, %error, "DNS question failed"),
            Err(Failure::Fault(fault)) => tracing::error!(plugin, ?question, reason = %fault, "plugin stopped"),
        }
        None
    }
}
