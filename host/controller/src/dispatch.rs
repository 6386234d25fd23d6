//! Takes keys from a controller's queue, and reconciles each in a task of its own.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use davit_cluster::Key;
use davit_contract::{Controller, Error, ErrorKind, Kind, ObjectRef};
use davit_gate::Reconciled;
use davit_services::{Cause, Fault, Outcome};
use davit_trace::RecordedCall;

use crate::{
    dry_run,
    queue::{ControllerQueue, WorkItem},
    services::LiveServices,
    version::{PluginVersion, Role},
};

/// Gets the recording of each reconcile of an active version, which is how a shadow is fed. It must not block.
pub type CallObserver = Arc<dyn Fn(&Arc<PluginVersion>, Arc<RecordedCall>) + Send + Sync>;

/// Starts the controller's reconciles, until it is aborted. A reconcile that has started runs to its end.
pub async fn dispatch(version: Arc<PluginVersion>, controller: Controller, observer: CallObserver) {
    let (queue, limit) = (version.queue(&controller.kind), version.concurrency(&controller));
    version.wait_until_it_may_act().await;
    queue.reset_backoff();
    version.queue_all_keys(&controller);
    loop {
        let item = queue.next(limit).await;
        let called = version.version_for(&controller.kind, &item.key);
        version.spawn_call(reconcile(called, controller.kind.clone(), item, observer.clone()));
        // Yielding after each key lets the other controllers run while this one has a backlog.
        tokio::task::yield_now().await;
    }
}

async fn reconcile(version: Arc<PluginVersion>, kind: Kind, item: WorkItem, observer: CallObserver) {
    let WorkItem { key, cause, woken_by, waited } = item;
    let (object, queue) = (key.of_kind(&kind), version.queue(&kind));
    let result = contain_panic(call(&version, &object, cause, woken_by, waited, observer)).await;
    let retry_in = queue.finish(&key, &result);
    version.report_call(&object, result, retry_in);
}

async fn call(
    version: &Arc<PluginVersion>,
    object: &ObjectRef,
    cause: Cause,
    woken_by: Option<Arc<str>>,
    waited: Duration,
    observer: CallObserver,
) -> Result<Outcome, Fault> {
    let started = Instant::now();
    if let Err(error) = confirm_writes(version, version.queue(&object.kind), &object.into()).await {
        return Ok(Outcome::Transient(error));
    }
    let services = LiveServices::for_key(version.clone(), object.clone());
    let Reconciled { result, recorded } =
        version.plugin.reconcile(services, object.clone(), cause, woken_by.as_deref().map(Into::into)).await;
    let result = if version.dry_run().is_some() { dry_run::slow_down(result) } else { result };
    if version.role == Role::Active {
        version.runtime.metrics.count(version.name(), &object.kind, &result, waited, started.elapsed());
        version.note_call(object, &result, Some(recorded.id));
        observer(version, recorded);
    }
    result
}

/// Turns a panic of the host into a fault of the one call, whose key then backs off like any other.
pub async fn contain_panic(call: impl Future<Output = Result<Outcome, Fault>>) -> Result<Outcome, Fault> {
    davit_supervise::contain(call).await.unwrap_or_else(|panic| Err(Fault::Crash(format!("in the host: {panic}"))))
}

/// Reads live each object that the key's earlier calls wrote to without getting a reply, which updates the caches.
///
/// A network fault that loses a write's reply often breaks the watch too, so the cache alone could hide that write.
async fn confirm_writes(version: &PluginVersion, queue: &ControllerQueue, key: &Key) -> Result<(), Error> {
    let targets = queue.take_unconfirmed_writes(key);
    for target in &targets {
        if let Err(error @ Error { kind: ErrorKind::Unreachable, .. }) = version.runtime.cluster.get(target).await {
            queue.add_unconfirmed_writes(key.clone(), targets);
            return Err(error);
        }
    }
    Ok(())
}
