//! The controller runtime: it turns events into calls of plugins, and gives those calls the real cluster and BMCs.
//!
//! A reconcile passes these files in order:
//!
//! 1. `triggers` turns a cache's event into keys.
//! 2. `queue` keeps each key until its call may start, which `pacing` can put off.
//! 3. `dispatch` starts the call, and requeues the key by its outcome.
//! 4. `services` answers the requests that the gate lets through.
//!
//! This crate does not know where plugins come from. It is handed a [`PluginVersion`], and runs its [`Controllers`].

mod attachment;
mod controllers;
mod dispatch;
mod dry_run;
mod dry_run_report;
mod events;
mod http_client;
mod informer;
mod informer_queue;
mod log_limiter;
mod metrics;
mod operands;
mod pacing;
mod plugin_metrics;
mod policies;
mod queue;
mod redfish;
mod runtime;
mod services;
mod share;
mod start;
mod track_record;
mod triggers;
mod verbosity;
mod version;
mod weak_map;

pub use attachment::Attachment;
pub use controllers::Controllers;
pub use dispatch::CallObserver;
pub use dry_run_report::{BlindSpots, DryRunReport};
pub use metrics::{Labels, ReconcileMetrics, controller_labels, labels};
pub use plugin_metrics::PluginMetrics;
pub use policies::follow_policies;
pub use queue::{ControllerQueue, QueueStats};
pub use runtime::{Runtime, RuntimeConfig};
pub use services::LiveServices;
pub use track_record::{Incident, Totals};
pub use verbosity::SetVerbosity;
pub use version::{PluginVersion, Role};
pub use weak_map::WeakMap;
