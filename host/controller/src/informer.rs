//! Delivers a cache's events to a plugin's `informer` export.

use std::sync::Arc;

use davit_cluster::{Key, Requeue};
use davit_contract::Informer;
use davit_services::{Fault, InformerEvent, Outcome};

use crate::{dispatch::contain_panic, informer_queue::InformerQueue, services::LiveServices, version::PluginVersion};

/// Starts a call for each of the informer's events, until it is aborted. A call that has started runs to its end.
pub async fn deliver(version: Arc<PluginVersion>, informer: Informer, queue: Arc<InformerQueue>) {
    version.wait_until_it_may_act().await;
    queue.reset_backoff();
    loop {
        let (key, event) = queue.next().await;
        version.spawn_call(notify(version.clone(), informer.clone(), queue.clone(), key, event));
    }
}

async fn notify(
    version: Arc<PluginVersion>,
    informer: Informer,
    queue: Arc<InformerQueue>,
    key: Key,
    event: InformerEvent,
) {
    let services = LiveServices::for_event(version.clone());
    let result = contain_panic(version.plugin.notify(services, &informer.name, event)).await;
    let result = if matches!(result, Err(Fault::DryRun)) { Ok(Outcome::Done) } else { result };
    let retry_in = queue.finish(&key, Requeue::after_call(&result));
    let object = key.of_kind(&informer.kind);
    version.note_call(&object, &result, None);
    version.report_call(&object, result, retry_in);
}
