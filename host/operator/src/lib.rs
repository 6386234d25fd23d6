//! Runs plugins against a cluster and its BMCs. It knows no reconciler and no kind of theirs.

mod admission;
mod config;
mod dispatch;
mod host;
mod listener;
mod plugin_dir;
mod redfish;
mod run;
mod serve;
mod supervisor;
mod tls;
mod version;
mod world;

pub use config::{Config, LeaseConfig, SettingValues, WebhookConfig};
pub use run::{RunError, run};
