//! Keeps the Policies in force up to date, their limits counted, and their status written.

use std::{sync::Arc, time::Duration};

use davit_api::Policy;
use davit_cluster::{Cause, Event, Subscription, Watched};
use davit_contract::{Query, Resource, Watch};
use davit_policy::{HeldKey, Rule};
use jiff::Timestamp;
use serde_json::Value;
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};

use crate::{host::Host, lane::Lane};

/// The status shows holds at most this late, and so is written at most this often.
const REPORT_INTERVAL: Duration = Duration::from_secs(1);

/// Whether the Policies are loaded, as of a moment since this replica became the leader.
pub type CaughtUp = watch::Sender<bool>;

struct Count {
    limit: Arc<Rule>,
    cache: Watched,
    _subscription: Subscription,
}

struct Follower {
    host: Arc<Host>,
    cache: Watched,
    counts: Vec<Count>,
}

pub async fn follow(host: Arc<Host>) {
    let changed = Arc::new(Notify::new());
    let mut follower = Follower { cache: host.cluster.watch(&Watch::new(Policy::KIND)), host, counts: Vec::new() };
    let notify = changed.clone();
    let _subscription = follower.cache.subscribe(move |_| notify.notify_one());
    // A standby needs them too, for the writes of its listeners.
    follower.await_list().await;
    let mut reported = tokio::time::Instant::now();
    loop {
        let is_new_leader = follower.host.leadership.holds() && !*follower.host.policies_caught_up.borrow();
        if is_new_leader {
            follower.await_list().await;
            for count in &follower.counts {
                count.cache.synced(|_| {}).await;
            }
        }
        let policies = follower.load();
        follower
            .host
            .policies_caught_up
            .send_if_modified(|is_caught_up| is_new_leader && !std::mem::replace(is_caught_up, true));
        if follower.host.leadership.holds() && reported.elapsed() >= REPORT_INTERVAL {
            reported = tokio::time::Instant::now();
            follower.report(&policies).await;
        }
        tokio::select! {
            _ = timeout(REPORT_INTERVAL, changed.notified()) => {}
            () = follower.host.leadership.acquired(), if !*follower.host.policies_caught_up.borrow() => sleep(Duration::from_millis(10)).await,
        }
    }
}

impl Follower {
    async fn await_list(&self) {
        self.host.await_list(&self.cache, &Policy::KIND, "nothing is written until the Policies can be read").await;
    }

    fn load(&mut self) -> Vec<Policy> {
        let documents = self.cache.store().find(&Query::all(Policy::KIND));
        let engine = &self.host.supervision.policies;
        let policies: Vec<Policy> = match documents.iter().map(|json| serde_json::from_slice(json)).collect() {
            Ok(policies) => policies,
            Err(error) => {
                tracing::error!(%error, "a Policy does not fit its definition; those in force stay as they are");
                return Vec::new();
            }
        };
        wake(&self.host, engine.load(&policies));
        let limits = engine.limits();
        let new = limits.iter().filter(|limit| !self.counts.iter().any(|count| Arc::ptr_eq(&count.limit, limit)));
        let new: Vec<_> = new.filter_map(|limit| self.start_count(limit)).collect();
        self.counts.retain(|count| limits.iter().any(|limit| Arc::ptr_eq(&count.limit, limit)));
        self.counts.extend(new);
        for count in &self.counts {
            wake(&self.host, engine.set_counted(&count.limit, count.cache.is_synced()));
        }
        policies
    }

    fn start_count(&self, limit: &Arc<Rule>) -> Option<Count> {
        let kind = limit.counted_kind()?.clone();
        let cache = self.host.cluster.watch(&Watch::new(kind.clone()).optional());
        let (host, rule) = (self.host.clone(), limit.clone());
        let subscription = cache.replay_and_subscribe(move |Event { old, new, .. }| {
            if let Some(object) = new.as_ref().or(old.as_ref()) {
                let state = new.as_ref().map_or(&Value::Null, |new| &new.json);
                wake(&host, host.supervision.policies.count(&rule, &object.key.of_kind(&kind), state));
            }
        });
        Some(Count { limit: limit.clone(), cache, _subscription: subscription })
    }

    async fn report(&self, policies: &[Policy]) {
        for write in
            policies.iter().filter_map(|policy| self.host.supervision.policies.report(policy, Timestamp::now()))
        {
            // Briefly, since an edit must not wait for this.
            if let Ok(Err(error)) = timeout(REPORT_INTERVAL, self.host.cluster.write(&write)).await {
                tracing::warn!(policy = write.target.name, %error, "the status could not be written");
            }
        }
    }
}

fn wake(host: &Host, holders: Vec<HeldKey>) {
    for (plugin, key) in holders {
        let lane = host.lanes.get(&Lane::name(&plugin, &key.kind));
        lane.into_iter()
            .for_each(|lane| lane.push([(&key).into()], Cause::Change, Some("a Policy that may no longer hold it")));
    }
}
