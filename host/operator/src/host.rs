use std::{path::PathBuf, sync::Arc, time::Duration};

use davit_cluster::{Cluster, KIND_NOT_SERVED, Leadership, Watched};
use davit_contract::Kind;
use davit_gate::{Supervision, Versions};
use davit_redfish::Transport;
use davit_sandbox::Sandbox;
use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

use crate::{
    SettingValues, dry_run::Preview, inform::Inboxes, lane::Lane, listener::Socket, metrics::Metrics,
    outbound::Outbound, policies::CaughtUp, roster::Roster, shared::Shared,
};

/// What all plugins share, and what outlives each version of one.
pub struct Host {
    pub cluster: Arc<Cluster>,
    /// This replica's name.
    pub identity: String,
    pub leadership: Leadership,
    pub transport: Transport,
    pub outbound: Outbound,
    pub sandbox: Sandbox,
    /// Keeps the components that Plugin objects name.
    pub cache_dir: Option<PathBuf>,
    pub settings: SettingValues,
    pub roster: Roster,
    pub supervision: Supervision,
    /// Whether the wishes include what the Plugin objects say.
    pub are_wishes_whole: tokio::sync::watch::Sender<bool>,
    /// The names of suspended plugins, as of a moment since this replica became the leader.
    pub suspended: tokio::sync::watch::Sender<Option<Vec<String>>>,
    pub policies_caught_up: CaughtUp,
    /// Only in a dry run.
    pub preview: Option<Arc<Preview>>,
    /// By plugin, group and kind.
    pub lanes: Shared<[String; 3], Lane>,
    pub inboxes: Inboxes,
    /// By plugin and address.
    pub sockets: Shared<[String; 2], Socket>,
    pub dns_servers: Shared<(String, davit_dns::Binding), davit_dns::Server>,
    pub operands: Mutex<Versions>,
    pub metrics: Metrics,
    /// What a plugin last asked for, and how to apply it.
    pub verbosity: Mutex<Option<u8>>,
    pub set_verbosity: Box<dyn Fn(u8) + Send + Sync>,
    /// The calls in flight, which a shutdown waits for.
    pub calls: TaskTracker,
}

impl Host {
    /// A cluster without the kind has none of them. One that does not let us read them may have any.
    pub async fn await_list(&self, cache: &Watched, kind: &Kind, consequence: &str) {
        let complain = |reason: &str| tracing::warn!(reason, "{consequence}");
        loop {
            match self.cluster.discover(kind).await {
                Ok(()) => {
                    cache.synced(complain).await;
                    return;
                }
                Err(error) if error.reason == KIND_NOT_SERVED => return,
                Err(error) => complain(&error.message),
            }
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }
}
