//! Puts a DNS server's questions to a plugin.

use std::sync::Arc;

use async_trait::async_trait;
use davit_cluster::{ChangeLog, Subscription};
use davit_contract::{Watch, dns::Question, feature};
use davit_controller::{LiveServices, PluginVersion};
use davit_dns::{Zone, ZoneAnswer};
use davit_services::Failure;
use tokio::sync::Semaphore;

/// A DNS call reads only caches and never waits, so more calls at once would only take memory.
const CONCURRENT_QUESTIONS: usize = 16;

pub struct PluginZone {
    version: Arc<PluginVersion>,
    /// The events of the plugin's caches. An answer holds until one of them concerns something that its call has read.
    changes: Arc<ChangeLog>,
    permits: Semaphore,
    _subscriptions: Vec<Subscription>,
}

impl PluginZone {
    pub fn new(version: Arc<PluginVersion>) -> Self {
        let changes = Arc::<ChangeLog>::default();
        let follow = |watch: &Watch| {
            let (changes, own) = (changes.clone(), watch.clone());
            version.cache(&watch.kind).subscribe(move |event| changes.note(&own, event))
        };
        let subscriptions = version.manifest().watches.iter().map(follow).collect();
        Self { version, changes, permits: Semaphore::new(CONCURRENT_QUESTIONS), _subscriptions: subscriptions }
    }
}

#[async_trait]
impl Zone for PluginZone {
    async fn answer(&self, question: &Question) -> Option<ZoneAnswer> {
        let _permit = self.permits.acquire().await;
        let (version, plugin) = (&self.version, self.version.name());
        let (services, reads) = LiveServices::for_question(version.clone(), self.changes.clone());
        let answer = version.plugin.answer(services, question).await;
        if let Err(Failure::Fault(fault)) = &answer {
            version.note_stopped_request(fault);
        }
        match answer {
            Ok(answer) => {
                let (changes, reads) = (self.changes.clone(), reads.lock().clone());
                return Some(ZoneAnswer { answer, validity: Arc::new(move || !changes.has_changed(&reads)) });
            }
            Err(_) if !version.may_log() => {}
            Err(Failure::Error(error)) => tracing::warn!(plugin, ?question, %error, "DNS question failed"),
            Err(Failure::Fault(fault)) => tracing::error!(plugin, ?question, reason = %fault, "plugin stopped"),
        }
        None
    }

    fn lists_children(&self) -> bool {
        self.version.manifest().requires.iter().any(|it| it == feature::DNS_CHILDREN)
    }
}
