use std::sync::Arc;

use davit_cluster::{Cluster, Leadership};
use davit_gate::{Supervision, Versions};
use davit_redfish::Transport;
use davit_sandbox::Sandbox;
use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

use crate::{
    SettingValues,
    dispatch::Lane,
    dry_run::Preview,
    inform::Inboxes,
    listener::Socket,
    metrics::Metrics,
    policies::CaughtUp,
    roster::{Obstacle, Roster},
    shared::Shared,
};

/// What all plugins share, and what outlives each version of one.
pub struct Host {
    pub cluster: Arc<Cluster>,
    pub leadership: Leadership,
    pub transport: Transport,
    pub sandbox: Sandbox,
    pub settings: SettingValues,
    pub roster: Roster,
    pub supervision: Supervision,
    pub policies_caught_up: CaughtUp,
    /// Only in a dry run.
    pub preview: Option<Preview>,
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
    pub fn report_waiting(&self, plugin: &str, obstacle: &Obstacle) {
        if self.roster.report(plugin, obstacle) {
            tracing::warn!(plugin, reason = obstacle.reason(), "plugin waiting");
        }
    }
}
