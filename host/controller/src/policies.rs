//! Keeps the gate's Policies equal to the cluster's, counts the objects that their limits bound, and writes their status.

use std::{sync::Arc, time::Duration};

use davit_api::{Decoded, Policy, PolicySpec};
use davit_cluster::{CacheHandle, Event, Subscription};
use davit_contract::{Query, Resource, Watch};
use davit_policy::{Catalog, HeldKey, Rule};
use davit_services::Cause;
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use crate::{queue::ControllerId, runtime::Runtime};

/// A Policy's status is written at most this often, and so is at most this late.
const STATUS_INTERVAL: Duration = Duration::from_secs(1);
/// How often the kinds that rules name are looked up again, since definitions come and go.
const KIND_CHECK_INTERVAL: Duration = Duration::from_secs(30);
const KIND_CHECK_TIMEOUT: Duration = Duration::from_secs(3);

/// The watch that tells one limit which objects it counts.
struct LimitWatch {
    limit: Arc<Rule>,
    cache: CacheHandle,
    _subscription: Subscription,
}

struct PolicySync {
    runtime: Arc<Runtime>,
    cache: CacheHandle,
    limit_watches: Vec<LimitWatch>,
    /// The rules whose kinds were last looked up, and when.
    checked: (Vec<Arc<Rule>>, Instant),
}

/// Runs until it is aborted. The gate refuses every effect until this has loaded the Policies.
pub async fn follow_policies(runtime: Arc<Runtime>) {
    let cache = runtime.cluster.watch(&Watch::new(Policy::KIND));
    let (changed, _subscription) = cache.signal_changes();
    let (start, checked) = (&runtime.start, (Vec::new(), Instant::now()));
    let mut sync = PolicySync { runtime: runtime.clone(), cache, limit_watches: Vec::new(), checked };
    // A standby loads the Policies too, since its listeners can cause writes.
    sync.wait_for_list().await;
    let mut reported = Instant::now();
    loop {
        let is_new_leader = start.leadership.holds() && !start.policies_are_current();
        if is_new_leader {
            sync.wait_for_list().await;
            for watch in &sync.limit_watches {
                watch.cache.synced(|_| {}).await;
            }
        }
        let policies = sync.load();
        if is_new_leader {
            start.set_policies_current();
        }
        if start.leadership.holds() && !runtime.is_dry_run() && reported.elapsed() >= STATUS_INTERVAL {
            reported = Instant::now();
            sync.check_kinds().await;
            sync.write_statuses(&policies).await;
        }
        tokio::select! {
            _ = timeout(STATUS_INTERVAL, changed.notified()) => {}
            // The sleep keeps the loop from spinning if the term has run out before the Policies were current.
            () = start.leadership.acquired(), if !start.policies_are_current() => sleep(Duration::from_millis(10)).await,
        }
    }
}

impl PolicySync {
    async fn wait_for_list(&self) {
        self.runtime.cluster.wait_for_list(&self.cache, "nothing is written until the Policies can be read").await;
    }

    /// Puts the cached Policies in force, and returns them.
    fn load(&mut self) -> Vec<Policy> {
        let documents = self.cache.store().find(&Query::all(Policy::KIND));
        let engine = &self.runtime.gate.policies;
        let policies: Vec<Decoded<PolicySpec>> = documents.iter().filter_map(|json| davit_api::decode(json)).collect();
        for Decoded { object, spec_error } in &policies {
            spec_error.iter().for_each(|error| self.cache.set_aside_decoded(&object.metadata, error));
        }
        requeue(&self.runtime, engine.load(&policies));
        let limits = engine.limits();
        let is_watched = |limit: &Arc<Rule>| self.limit_watches.iter().any(|watch| Arc::ptr_eq(&watch.limit, limit));
        let new: Vec<_> = limits.iter().filter(|it| !is_watched(it)).filter_map(|it| self.watch_limit(it)).collect();
        self.limit_watches.retain(|watch| limits.iter().any(|limit| Arc::ptr_eq(&watch.limit, limit)));
        self.limit_watches.extend(new);
        for watch in &self.limit_watches {
            requeue(&self.runtime, engine.set_synced(&watch.limit, watch.cache.is_synced()));
        }
        policies.into_iter().map(|decoded| decoded.object).collect()
    }

    fn watch_limit(&self, limit: &Arc<Rule>) -> Option<LimitWatch> {
        let kind = limit.counted_kind()?.clone();
        let cache = self.runtime.cluster.watch(&Watch::new(kind.clone()).optional());
        let (runtime, rule) = (self.runtime.clone(), limit.clone());
        let subscription = cache.replay_and_subscribe(move |Event { old, new, .. }| {
            if let Some(object) = new.as_ref().or(old.as_ref()) {
                let state = new.as_ref().map_or(&Value::Null, |new| &new.json);
                requeue(&runtime, runtime.gate.policies.count(&rule, &object.key.of_kind(&kind), state));
            }
        });
        Some(LimitWatch { limit: limit.clone(), cache, _subscription: subscription })
    }

    /// Has the rules check their kinds against discovery, if any rule is new or the last check is old.
    async fn check_kinds(&mut self) {
        let (rules, (checked, at)) = (self.runtime.gate.policies.rules_on_objects(), &self.checked);
        let is_current =
            |rule| at.elapsed() < KIND_CHECK_INTERVAL && checked.iter().any(|other| Arc::ptr_eq(other, rule));
        if rules.iter().all(is_current) {
            return;
        }
        match timeout(KIND_CHECK_TIMEOUT, self.runtime.cluster.served_kinds()).await {
            Ok(Ok(kinds)) => {
                let catalog = Catalog { kinds, is_complete: true };
                rules.iter().for_each(|rule| rule.check_kind(&catalog));
            }
            Ok(Err(error)) => tracing::warn!(%error, "the kinds that Policies name could not be checked"),
            Err(_) => tracing::warn!("the kinds that Policies name could not be checked in time"),
        }
        self.checked = (rules, Instant::now());
    }

    async fn write_statuses(&self, policies: &[Policy]) {
        let Runtime { gate, cluster, .. } = &*self.runtime;
        for write in policies.iter().filter_map(|policy| gate.policies.status_update(policy, Timestamp::now())) {
            // The timeout is short, so that a slow status write does not delay loading an edited Policy.
            if let Ok(Err(error)) = timeout(STATUS_INTERVAL, cluster.write(&write)).await {
                tracing::warn!(policy = write.target.name, %error, "the status could not be written");
            }
        }
    }
}

/// Queues the keys whose effects a Policy held, and may now allow.
fn requeue(runtime: &Runtime, keys: Vec<HeldKey>) {
    for (plugin, key) in keys {
        if let Some(queue) = runtime.queues.get(&ControllerId::new(&plugin, &key.kind)) {
            queue.push([(&key).into()], Cause::Change, Some("a Policy that may no longer hold it"));
        }
    }
}
