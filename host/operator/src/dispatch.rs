//! From events to calls: one lane for each controller.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Instant,
};

use davit_cluster::{Cause, Key, Queue, Subscription, keys_for};
use davit_contract::{Controller, ErrorKind, Kind, ObjectRef};
use davit_gate::{next_after, wire_cause};
use davit_sandbox::{Fault, Outcome};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;

use crate::{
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

/// A lane lasts while a version or a call uses it, even across removing and adding the plugin.
#[derive(Default)]
pub struct Lanes(Mutex<HashMap<[String; 3], Weak<Lane>>>);

impl Lanes {
    pub fn get(&self, plugin: &str, kind: &Kind) -> Arc<Lane> {
        let mut lanes = self.0.lock();
        lanes.retain(|_, lane| lane.strong_count() > 0);
        let entry = lanes.entry([plugin, kind.group(), &kind.kind].map(str::to_owned)).or_default();
        entry.upgrade().unwrap_or_else(|| {
            let lane = Arc::default();
            *entry = Arc::downgrade(&lane);
            lane
        })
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
    let asked =
        controller.concurrency_setting.and_then(|name| version.guarded.settings().get(&name).and_then(Value::as_u64));
    let limit = asked.map_or(MAX_CONCURRENT_CALLS, |asked| (asked as usize).clamp(1, MAX_CONCURRENT_CALLS));
    version.host.leadership.acquired().await;
    version.synced().await;
    lane.queue.lock().forgive();
    let existing = version.caches[kind].store().keys();
    lane.push(existing, Cause::Start);
    loop {
        let (next, deadline) = {
            let mut queue = lane.queue.lock();
            (queue.pop(Instant::now(), limit), queue.next_deadline())
        };
        match (next, deadline) {
            (Some((key, cause)), _) => {
                version.host.calls.spawn(call(version.clone(), key.of_kind(kind), cause));
                // One call a turn, so that controllers with a backlog alternate with the others.
                tokio::task::yield_now().await;
            }
            (None, Some(deadline)) => drop(tokio::time::timeout_at(deadline.into(), lane.stirred.notified()).await),
            (None, None) => lane.stirred.notified().await,
        }
    }
}

async fn call(version: Arc<Version>, object: ObjectRef, cause: Cause) {
    let result = version
        .guarded
        .reconcile(LiveWorld::for_key(version.clone(), object.clone()), object.clone(), wire_cause(cause))
        .await;
    let lane = &version.lanes[&object.kind];
    let retry_in =
        lane.queue.lock().finish(&Key::from(&object), next_after(&result), Instant::now()).map(tracing::field::debug);
    lane.stirred.notify_one();

    let plugin = version.name();
    match result {
        Ok(Outcome::Done | Outcome::AgainAfter(_)) => tracing::debug!(plugin, %object, ?cause, "reconciled"),
        Ok(Outcome::Transient(error)) if error.kind == ErrorKind::Conflict => {
            tracing::debug!(plugin, %object, %error, "conflict")
        }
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
