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

pub const LEASE: Kind = Kind::new("coordination.k8s.io/v1", "Lease");
/// The name of metal-operator's Lease, so that the two operators never act side by side.
pub const ELECTION_LEASE: &str = "f26702e4.ironcore.dev";
/// How long other replicas wait after the last renewal that they saw, before they take the Lease.
pub(crate) const LEASE_SECONDS: u64 = 15;
/// How long the leader acts after it began a renewal. The rest of the Lease's time lets requests in flight land.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RENEW_INTERVAL: Duration = Duration::from_secs(2);
/// How often a standby reads the Lease, which bounds the gap after a leader resigns.
const STANDBY_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
enum Role {
    Follower,
    LeaderUntil(Instant),
    /// There is no election.
    Uncontested,
}

/// Whether this replica may act.
#[derive(Clone)]
pub struct Leadership(watch::Receiver<Role>);

impl Leadership {
    pub fn uncontested() -> Self {
        Self(watch::channel(Role::Uncontested).1)
    }

    /// Whether this replica leads. It reads the clock, so it turns false on time even if the process was frozen.
    pub fn holds(&self) -> bool {
        match *self.0.borrow() {
            Role::Follower => false,
            Role::LeaderUntil(deadline) => Instant::now() < deadline,
            Role::Uncontested => true,
        }
    }

    pub async fn acquired(&self) {
        if self.0.clone().wait_for(|role| !matches!(role, Role::Follower)).await.is_err() {
            std::future::pending().await
        }
    }
}

pub struct Election {
    cluster: Arc<Cluster>,
    lease: ObjectRef,
    identity: String,
    role: watch::Sender<Role>,
    /// The Lease's last spec, and when this replica first saw it. The times in the spec are not trusted.
    seen: Option<(Value, Instant)>,
}

impl Election {
    pub fn new(cluster: Arc<Cluster>, namespace: &str, name: &str, identity: String) -> Self {
        let lease = LEASE.object(Some(namespace), name);
        Self { cluster, lease, identity, role: watch::Sender::new(Role::Follower), seen: None }
    }

    pub fn leadership(&self) -> Leadership {
        Leadership(self.role.subscribe())
    }

    /// Wins the Lease and keeps it. Returns when it is lost.
    pub async fn campaign(&mut self) {
        tracing::info!(lease = %self.lease, identity = self.identity, "waiting for the Lease");
        let mut deadline = None;
        loop {
            let next_deadline = Instant::now() + RENEW_DEADLINE;
            match (timeout_at(deadline.unwrap_or(next_deadline), self.try_acquire_or_renew()).await, deadline) {
                (Ok(Ok(true)), _) => {
                    if deadline.replace(next_deadline).is_none() {
                        tracing::info!(lease = %self.lease, "became the leader");
                        self.cluster.relist_all();
                    }
                    self.role.send_replace(Role::LeaderUntil(next_deadline));
                }
                (Ok(Ok(false)) | Err(_), Some(_)) => break,
                (Ok(Err(error)), _) if error.kind != ErrorKind::Conflict => {
                    tracing::warn!(%error, "the Lease could not be written")
                }
                _ => {}
            }
            sleep(if deadline.is_some() { RENEW_INTERVAL } else { STANDBY_INTERVAL }).await;
            if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                break;
            }
        }
        self.role.send_replace(Role::Follower);
    }

    /// Lets another replica take over at once. No request of this replica may still be in flight.
    pub async fn resign(&self) -> Result<(), Error> {
        self.role.send_replace(Role::Follower);
        match self.read().await? {
            Some(lease) if lease["spec"]["holderIdentity"] == *self.identity => {
                self.write(Some(&lease), json!({"holderIdentity": "", "leaseDurationSeconds": 1})).await
            }
            _ => Ok(()),
        }
    }

    /// Returns false if another replica holds the Lease.
    async fn try_acquire_or_renew(&mut self) -> Result<bool, Error> {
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
            let is_leader = matches!(*self.role.borrow(), Role::LeaderUntil(_));
            // A leader that finds another holder gives up, since it cannot know what that holder has done.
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
