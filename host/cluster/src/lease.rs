//! Leader election on a Lease, by the rules that client-go follows, so the two exclude each other.

use std::{sync::Arc, time::Duration};

use davit_contract::{Change, Error, ErrorKind, Kind, ObjectRef, PatchOptions, Write};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout_at},
};

use crate::Cluster;

const LEASE: Kind = Kind::new("coordination.k8s.io/v1", "Lease");
/// How long others wait after the last renewal that they saw.
const LEASE_SECONDS: u64 = 15;
/// How long we act after a renewal began. The difference covers requests still on their way.
const TERM: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(2);
/// How often a standby looks, which bounds the gap after a handover.
const LOOK: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
enum Standing {
    Follower,
    LeaderUntil(Instant),
    /// There is no election.
    Sole,
}

/// Whether this replica may act.
#[derive(Clone)]
pub struct Leadership(watch::Receiver<Standing>);

impl Leadership {
    pub fn uncontested() -> Self {
        Self(watch::channel(Standing::Sole).1)
    }

    /// Goes by the clock, so it turns false on time even if this process was frozen.
    pub fn holds(&self) -> bool {
        match *self.0.borrow() {
            Standing::Follower => false,
            Standing::LeaderUntil(deadline) => Instant::now() < deadline,
            Standing::Sole => true,
        }
    }

    pub async fn acquired(&self) {
        if self.0.clone().wait_for(|standing| !matches!(standing, Standing::Follower)).await.is_err() {
            std::future::pending().await
        }
    }
}

pub struct Election {
    cluster: Arc<Cluster>,
    lease: ObjectRef,
    identity: String,
    standing: watch::Sender<Standing>,
    /// The holder's last record, and when we first saw it. Clocks in the record are not trusted.
    seen: Option<(Value, Instant)>,
}

impl Election {
    pub fn new(cluster: Arc<Cluster>, namespace: &str, name: &str, identity: String) -> Self {
        let lease = LEASE.object(Some(namespace), name);
        Self { cluster, lease, identity, standing: watch::Sender::new(Standing::Follower), seen: None }
    }

    pub fn leadership(&self) -> Leadership {
        Leadership(self.standing.subscribe())
    }

    /// Wins the Lease and keeps it. Returns when it is lost.
    pub async fn campaign(&mut self) {
        tracing::info!(lease = %self.lease, identity = self.identity, "waiting for the Lease");
        let mut deadline = None;
        loop {
            let next_deadline = Instant::now() + TERM;
            match (timeout_at(deadline.unwrap_or(next_deadline), self.take()).await, deadline) {
                (Ok(Ok(true)), _) => {
                    if deadline.replace(next_deadline).is_none() {
                        tracing::info!(lease = %self.lease, "became the leader");
                        self.cluster.outdate_caches();
                    }
                    self.standing.send_replace(Standing::LeaderUntil(next_deadline));
                }
                (Ok(Ok(false)) | Err(_), Some(_)) => break,
                (Ok(Err(error)), _) if error.kind != ErrorKind::Conflict => {
                    tracing::warn!(%error, "the Lease could not be written")
                }
                _ => {}
            }
            sleep(if deadline.is_some() { RETRY } else { LOOK }).await;
            if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                break;
            }
        }
        self.standing.send_replace(Standing::Follower);
    }

    /// Lets another replica take over at once. Nothing of ours may still be in flight.
    pub async fn resign(&self) -> Result<(), Error> {
        self.standing.send_replace(Standing::Follower);
        match self.read().await? {
            Some(lease) if lease["spec"]["holderIdentity"] == *self.identity => {
                self.write(Some(&lease), json!({"holderIdentity": "", "leaseDurationSeconds": 1})).await
            }
            _ => Ok(()),
        }
    }

    /// Acquires or renews. False if somebody else holds it.
    async fn take(&mut self) -> Result<bool, Error> {
        let lease = self.read().await?;
        let record = lease.as_ref().map_or(&Value::Null, |lease| &lease["spec"]);
        let holder = record["holderIdentity"].as_str().unwrap_or_default();
        let now = format!("{:.6}", Timestamp::now());
        let mut spec =
            json!({"holderIdentity": self.identity, "leaseDurationSeconds": LEASE_SECONDS, "renewTime": now});
        if holder != self.identity {
            self.seen.take_if(|(seen, _)| seen != record);
            let (_, since) = self.seen.get_or_insert_with(|| (record.clone(), Instant::now()));
            let duration = Duration::from_secs(record["leaseDurationSeconds"].as_u64().unwrap_or(LEASE_SECONDS));
            let is_leader = matches!(*self.standing.borrow(), Standing::LeaderUntil(_));
            // A leader that finds another name there cannot know what was done in the meantime.
            if is_leader || (!holder.is_empty() && since.elapsed() < duration) {
                return Ok(false);
            }
            spec["acquireTime"] = json!(now);
            spec["leaseTransitions"] = json!(record["leaseTransitions"].as_u64().map_or(0, |count| count + 1));
        }
        self.write(lease.as_ref(), spec).await.map(|()| true)
    }

    async fn read(&self) -> Result<Option<Value>, Error> {
        Ok(self.cluster.get(&self.lease).await?.and_then(|json| serde_json::from_slice(&json).ok()))
    }

    async fn write(&self, read: Option<&Value>, spec: Value) -> Result<(), Error> {
        let change = match read {
            None => Change::Create(json!({"metadata": {"name": self.lease.name}, "spec": spec})),
            Some(read) => {
                let metadata = json!({"resourceVersion": read["metadata"]["resourceVersion"]});
                Change::Patch(json!({"metadata": metadata, "spec": spec}), PatchOptions::default())
            }
        };
        self.cluster.write(&Write { target: self.lease.clone(), change }).await.map(drop)
    }
}
