//! Runs plugins against a cluster and its BMCs. It knows no reconciler and no kind of theirs.

mod access;
mod admission;
mod artifact;
mod candidate;
mod config;
mod diagnostics;
mod dispatch;
mod dns;
mod dry_run;
mod health;
mod host;
mod inform;
mod inquiries;
mod lane;
mod listener;
mod metrics;
mod outbound;
mod plugin_dir;
mod plugin_status;
mod plugins;
mod policies;
mod redfish;
mod roster;
mod run;
mod running;
mod serve;
mod setback;
mod shadow;
mod shared;
mod supervisor;
mod tls;
mod version;
mod wish;
mod world;

pub use config::{
    Bundled, CertificateFiles, Config, LeaseConfig, MetricsConfig, SettingValues, WebhookConfig, read_text,
};
pub use plugin_dir::PluginDir;
pub use run::{RunError, run};
