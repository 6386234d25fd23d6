//! A stand-in for the boot controller that a real installation runs beside the operator.

use std::time::Duration;

use davit_cluster::{Cluster, Key};
use davit_contract::{Change, PatchOptions, Resource, Watch, Write};
use metal_api::{BootConfiguration, BootState};
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

const STATE: &str = "/status/state";

/// Stands in for the external boot controller: marks every Pending boot configuration Ready.
pub struct BootController(#[expect(dead_code, reason = "dropping it stops the task")] AbortOnDropHandle<()>);

impl BootController {
    pub fn start(client: kube::Client) -> Self {
        Self(AbortOnDropHandle::new(tokio::spawn(run(Cluster::new(client)))))
    }
}

async fn run(cluster: Cluster) {
    let kind = BootConfiguration::KIND;
    let cache = cluster.watch(&Watch::new(kind.clone()).index([STATE]));
    let pending = [(STATE.into(), BootState::Pending.to_string())].into();
    let mut ticks = tokio::time::interval(Duration::from_millis(20));
    loop {
        ticks.tick().await;
        let keys: Vec<Key> = cache.store().lookup(&pending).cloned().collect();
        let mark = |key: &Key| {
            let ready = Change::Patch(json!({"status": {"state": BootState::Ready}}), PatchOptions::of_status());
            let (cluster, write) = (&cluster, Write { target: key.of_kind(&kind), change: ready });
            async move {
                if let Err(error) = cluster.write(&write).await {
                    tracing::debug!(object = %write.target, %error, "cannot mark the boot configuration Ready");
                }
            }
        };
        for batch in keys.chunks(16) {
            futures::future::join_all(batch.iter().map(mark)).await;
        }
    }
}
