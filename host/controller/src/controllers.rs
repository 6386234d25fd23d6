//! Starts and stops the controllers and informers of one version of a plugin.

use std::sync::Arc;

use davit_cluster::Subscription;
use davit_supervise::vital;
use tokio::task::JoinSet;

use crate::{
    dispatch::{self, CallObserver},
    informer,
    informer_queue::InformerQueue,
    triggers,
    version::{PluginVersion, Role},
};

/// The controllers and informers of one version. A shadow has none, since it only replays another version's calls.
pub struct Controllers {
    version: Arc<PluginVersion>,
    /// A queue for each of the manifest's informers.
    informer_queues: Vec<Arc<InformerQueue>>,
    _triggers: Vec<Subscription>,
    dispatchers: JoinSet<()>,
}

impl Controllers {
    /// Queues the version's events from now on, but calls nothing yet.
    pub fn new(version: Arc<PluginVersion>) -> Self {
        let (mut triggers, mut informer_queues) = (Vec::new(), Vec::new());
        if version.role != Role::Shadow {
            for controller in &version.manifest().controllers {
                triggers.extend(triggers::subscribe(&version, controller));
            }
            informer_queues
                .extend(version.manifest().informers.iter().map(|informer| version.informer_queue(informer)));
        }
        Self { version, informer_queues, _triggers: triggers, dispatchers: JoinSet::new() }
    }

    /// Starts the calls. They wait until this replica may act.
    pub fn start(&mut self, observer: CallObserver) {
        let Self { version, informer_queues, dispatchers, .. } = self;
        match version.role {
            Role::Shadow => return,
            Role::Active => version.follow_operand_versions(),
            Role::DryRun => {}
        }
        for controller in &version.manifest().controllers {
            let dispatch = dispatch::dispatch(version.clone(), controller.clone(), observer.clone());
            dispatchers.spawn(vital("a controller", dispatch));
        }
        for (informer, queue) in version.manifest().informers.iter().zip(informer_queues) {
            dispatchers
                .spawn(vital("an informer", informer::deliver(version.clone(), informer.clone(), queue.clone())));
        }
    }

    /// Starts no more calls. A call that has started runs to its end.
    pub async fn stop(&mut self) {
        self.dispatchers.shutdown().await;
    }
}
