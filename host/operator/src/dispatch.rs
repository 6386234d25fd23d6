//! From events to calls: one lane for each controller.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use davit_cluster::{Cause, Key, Queue, Subscription, first_keys, keys_for};
use davit_contract::{Controller, Error, ErrorKind, ObjectRef};
use davit_gate::{next_after, wire_cause};
use davit_sandbox::{Fault, Outcome};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;

use crate::{
    dry_run,
    version::Version,
    world::{LiveWorld, Polls},
};

/// Most of these are waiting for a BMC.
const MAX_CONCURRENT_CALLS: usize = 256;
/// Keeps a plugin from filling memory with keys of its own invention.
const MAX_WOKEN_KEYS: usize = 200_000;

/// A controller's queue and polls. Versions of a plugin share it, so a swap loses no event and
/// cannot start a key that the previous version is still working on.
#[derive(Default)]
pub struct Lane {
    queue: Mutex<Queue>,
    stirred: Notify,
    polls: Mutex<HashMap<Key, Polls>>,
}

impl Lane {
    pub fn push(&self, keys: impl IntoIterator<Item = Key>, cause: Cause) {
        let mut queue = self.queue.lock();
        for key in keys {
            queue.push(key, cause);
            self.stirred.notify_one();
        }
    }

    pub fn wake(&self, key: Key) -> Result<(), Fault> {
        if self.queue.lock().tracked() >= MAX_WOKEN_KEYS {
            return Err(Fault::Contract(format!("it woke a key while {MAX_WOKEN_KEYS} were queued")));
        }
        self.push([key], Cause::Change);
        Ok(())
    }

    /// Ends the polls of the key's previous call.
    pub fn replace_polls(&self, key: &Key, polls: Polls) {
        let mut all = self.polls.lock();
        if polls.is_empty() {
            all.remove(key)
        } else {
            all.insert(key.clone(), polls)
        };
    }
}

/// Feeds the controller's lane from its triggers.
pub fn subscribe(version: &Arc<Version>, controller: &Controller, namespaced: bool) -> Vec<Subscription> {
    let subscribe_one = |trigger: &davit_contract::Trigger| {
        let (observer, trigger, kind) = (version.clone(), trigger.clone(), controller.kind.clone());
        version.caches[&trigger.kind.clone()].subscribe(move |event| {
            let keys = keys_for(&trigger, event, &kind, namespaced, &observer.caches[&kind].store());
            observer.lanes[&kind].push(keys, Cause::Change);
        })
    };
    controller.triggers.iter().map(subscribe_one).collect()
}

/// Starts the controller's calls, until it is aborted. Calls that have started run to their end.
pub async fn dispatch(version: Arc<Version>, controller: Controller) {
    let (kind, lane) = (&controller.kind, &version.lanes[&controller.kind]);
    let asked = controller
        .concurrency_setting
        .as_ref()
        .and_then(|name| version.guarded.settings().get(name).and_then(Value::as_u64));
    let most = if controller.serial { 1 } else { MAX_CONCURRENT_CALLS };
    let limit = asked.map_or(most, |asked| (asked as usize).clamp(1, most));
    version.may_start().await;
    lane.queue.lock().forgive();
    let existing = first_keys(&controller, &version.caches[kind].store());
    lane.push(existing, Cause::Start);
    loop {
        let (next, deadline) = {
            let mut queue = lane.queue.lock();
            (queue.pop(Instant::now(), limit), queue.next_deadline())
        };
        match next {
            Some((key, cause)) => {
                version.host.calls.spawn(call(version.clone(), key.of_kind(kind), cause));
                // One call a turn, so that controllers with a backlog alternate with the others.
                tokio::task::yield_now().await;
            }
            None => rest(&lane.stirred, deadline).await,
        }
    }
}

/// Until something is queued or falls due.
pub async fn rest(stirred: &Notify, deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => drop(tokio::time::timeout_at(deadline.into(), stirred.notified()).await),
        None => stirred.notified().await,
    }
}

async fn call(version: Arc<Version>, object: ObjectRef, cause: Cause) {
    let world = LiveWorld::for_key(version.clone(), object.clone());
    let result = version.guarded.reconcile(world, object.clone(), wire_cause(cause)).await;
    let result = if version.host.preview.is_some() { dry_run::settle(result) } else { result };
    let lane = &version.lanes[&object.kind];
    let retry_in = lane.queue.lock().finish(&Key::from(&object), next_after(&result), Instant::now());
    lane.stirred.notify_one();
    version.host.metrics.count_reconcile(version.name(), &result);
    report(&version, &object, result, retry_in);
}

/// Logs how a call ended.
pub fn report(version: &Version, object: &ObjectRef, result: Result<Outcome, Fault>, retry_in: Option<Duration>) {
    let (plugin, retry_in) = (version.name(), retry_in.map(tracing::field::debug));
    match result {
        Ok(Outcome::Done | Outcome::AgainAfter(_)) => tracing::debug!(plugin, %object, "reconciled"),
        Ok(Outcome::Transient(error)) if error.kind == ErrorKind::Conflict => {
            tracing::debug!(plugin, %object, %error, "conflict")
        }
        // The audit log has it.
        Ok(Outcome::Transient(Error { kind: ErrorKind::Denied, retry_after: Some(_), .. })) => {}
        _ if !version.may_log() => {}
        Ok(Outcome::Transient(error)) => {
            tracing::warn!(plugin, %object, reason = error.reason, %error, retry_in, "reconcile failed")
        }
        Ok(Outcome::Terminal(error)) => {
            tracing::error!(plugin, %object, reason = error.reason, %error, "reconcile gave up")
        }
        Err(fault) => tracing::error!(plugin, %object, reason = %fault, retry_in, "plugin stopped"),
    }
}
