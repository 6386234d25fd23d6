//! From events to calls: one lane for each controller.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use davit_cluster::{Cause, Key, Subscription, first_keys, keys_for};
use davit_contract::{Controller, Error, ErrorKind, Kind, ObjectRef};
use davit_gate::{Reconciled, next_after, wire_cause};
use davit_sandbox::{Fault, Outcome};
use serde_json::Value;
use tokio::sync::Notify;

use crate::{
    dry_run,
    lane::{Lane, Turn},
    shadow,
    version::{Role, Version},
    world::LiveWorld,
};

/// Most of these are waiting for a BMC.
const MAX_CONCURRENT_CALLS: usize = 256;

/// Feeds the controller's lane from its triggers.
pub fn subscribe(version: &Arc<Version>, controller: &Controller, namespaced: bool) -> Vec<Subscription> {
    let subscribe_one = |trigger: &davit_contract::Trigger| {
        let (observer, trigger, kind) = (version.clone(), trigger.clone(), controller.kind.clone());
        version.caches[&trigger.kind.clone()].subscribe(move |event| {
            let keys = keys_for(&trigger, event, &kind, namespaced, &observer.caches[&kind].store());
            let Some(object) = event.new.as_ref().or(event.old.as_ref()).filter(|_| !keys.is_empty()) else { return };
            let happening = match (&event.old, &event.new) {
                (None, _) => "the creation of",
                (_, None) => "the deletion of",
                _ => "a change to",
            };
            let waker = format!("{happening} {}", object.key.of_kind(&trigger.kind));
            observer.lanes[&kind].push(keys, Cause::Change, Some(&waker));
        })
    };
    controller.triggers.iter().map(subscribe_one).collect()
}

pub fn concurrency(version: &Version, controller: &Controller) -> usize {
    let setting = controller.concurrency_setting.as_ref().and_then(|name| version.guarded.settings().get(name));
    let most = if controller.serial { 1 } else { MAX_CONCURRENT_CALLS };
    setting.and_then(Value::as_u64).map_or(most, |asked| (asked as usize).clamp(1, most))
}

/// Starts the controller's calls, until it is aborted. Calls that have started run to their end.
pub async fn dispatch(version: Arc<Version>, controller: Controller) {
    let (kind, lane, limit) = (&controller.kind, &version.lanes[&controller.kind], concurrency(&version, &controller));
    version.may_start().await;
    lane.forgive();
    let existing = first_keys(&controller, &version.caches[kind].store());
    lane.push(existing, Cause::Start, None);
    loop {
        match lane.pop(limit) {
            Ok(turn) => {
                version.host.calls.spawn(call(version.clone(), kind.clone(), turn));
                // One call a turn, so that controllers with a backlog alternate with the others.
                tokio::task::yield_now().await;
            }
            Err(deadline) => rest(&lane.stirred, deadline).await,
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

/// What has lost the answer to a write has likely broken the watch too, so the cache alone would hide that write.
async fn settle_doubts(version: &Version, lane: &Lane, key: &Key) -> Result<(), Error> {
    let doubts = lane.doubts.lock().remove(key).unwrap_or_default();
    for target in &doubts {
        if let Err(error @ Error { kind: ErrorKind::Unreachable, .. }) = version.host.cluster.get(target).await {
            lane.doubts.lock().insert(key.clone(), doubts);
            return Err(error);
        }
    }
    Ok(())
}

async fn call(version: Arc<Version>, kind: Kind, Turn { key, cause, woken_by, waited }: Turn) {
    let (object, started) = (key.of_kind(&kind), Instant::now());
    let lane = &version.lanes[&kind];
    if let Err(error) = settle_doubts(&version, lane, &key).await {
        let result = Ok(Outcome::Transient(error));
        let retry_in = lane.finish(&key, next_after(&result));
        return report(&version, &object, result, retry_in);
    }
    let (world, woken_by) = (LiveWorld::for_key(version.clone(), object.clone()), woken_by.as_deref().map(Into::into));
    let Reconciled { result, recorded } =
        version.guarded.reconcile(world, object.clone(), wire_cause(cause), woken_by).await;
    let result = if version.preview.is_some() { dry_run::settle(result) } else { result };
    if version.role == Role::Active {
        version.host.metrics.count_reconcile(version.name(), &kind, &result, waited, started.elapsed());
        let candidate = version.host.roster.shadow(version.name()).filter(|candidate| candidate.role == Role::Shadow);
        candidate.into_iter().for_each(|candidate| shadow::follow(version.clone(), candidate, recorded.clone()));
    }
    let retry_in = lane.finish(&key, next_after(&result));
    report(&version, &object, result, retry_in);
}

/// Notes and logs how a call ended.
pub fn report(version: &Version, object: &ObjectRef, result: Result<Outcome, Fault>, retry_in: Option<Duration>) {
    let (plugin, retry_in) = (version.name(), retry_in.map(tracing::field::debug));
    match &result {
        Err(fault) => version.crashes.lock().insert(object.clone(), fault.to_string()),
        Ok(_) => version.crashes.lock().remove(object),
    };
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
