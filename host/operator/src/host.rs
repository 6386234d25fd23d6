use std::sync::Arc;

use davit_cluster::{Cluster, Leadership};
use davit_redfish::Transport;
use davit_sandbox::Sandbox;
use tokio_util::task::TaskTracker;

use crate::{SettingValues, admission::Reviewers, dispatch::Lanes, listener::Sockets};

/// What all plugins share, and what outlives each version of one.
pub struct Host {
    pub cluster: Arc<Cluster>,
    pub leadership: Leadership,
    pub transport: Transport,
    pub sandbox: Sandbox,
    pub settings: SettingValues,
    pub lanes: Lanes,
    pub sockets: Sockets,
    pub reviewers: Reviewers,
    /// The reconciles in flight, which a shutdown waits for.
    pub calls: TaskTracker,
}
