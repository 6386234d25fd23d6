//! Runs plugins against a cluster and its BMCs. It knows no reconciler and no kind of theirs.

mod admission;
mod config;
mod diagnostics;
mod dispatch;
mod dns;
mod dry_run;
mod host;
mod inform;
mod listener;
mod metrics;
mod plugin_dir;
mod plugins;
mod policies;
mod redfish;
mod roster;
mod run;
mod serve;
mod shared;
mod supervisor;
mod tls;
mod version;
mod world;

pub use config::{
    Bundled, CertificateFiles, Config, LeaseConfig, MetricsConfig, SettingValues, WebhookConfig, read_text,
};
pub use run::{RunError, run};
