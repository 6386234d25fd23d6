//! Shows that an operator without leader election is alive, by renewing a Lease that excludes nobody.

use std::time::Duration;

use davit_contract::{Change, Error, ErrorKind, ObjectRef, PatchOptions, Write};
use jiff::Timestamp;
use serde_json::json;
use tokio::time::sleep;

use crate::{
    Cluster,
    lease::{LEASE, LEASE_SECONDS},
};

pub const HEARTBEAT_LEASE: &str = "davit-heartbeat";
const INTERVAL: Duration = Duration::from_secs(3);
/// The pause after a refusal, as when the operator's role has no Leases.
const REFUSED_INTERVAL: Duration = Duration::from_secs(60);

/// Renews the Lease until the task is aborted.
pub async fn keep_heartbeat(cluster: &Cluster, namespace: &str, identity: &str) {
    let (lease, mut has_warned) = (LEASE.object(Some(namespace), HEARTBEAT_LEASE), false);
    loop {
        let refusal = renew(cluster, &lease, identity).await.err().filter(|error| error.kind == ErrorKind::Denied);
        if let Some(error) = refusal.as_ref().filter(|_| !std::mem::replace(&mut has_warned, true)) {
            tracing::warn!(%error, "without its Lease, `davit status` cannot tell that this operator runs");
        }
        sleep(if refusal.is_some() { REFUSED_INTERVAL } else { INTERVAL }).await;
    }
}

async fn renew(cluster: &Cluster, lease: &ObjectRef, identity: &str) -> Result<(), Error> {
    let now = format!("{:.6}", Timestamp::now());
    let document = json!({
        "metadata": {"name": lease.name},
        "spec": {"holderIdentity": identity, "leaseDurationSeconds": LEASE_SECONDS, "renewTime": now},
    });
    let write = async |change| cluster.write(&Write { target: lease.clone(), change }).await.map(drop);
    match write(Change::Patch(document.clone(), PatchOptions::default())).await {
        Err(error) if error.kind == ErrorKind::NotFound => write(Change::Create(document)).await,
        other => other,
    }
}
