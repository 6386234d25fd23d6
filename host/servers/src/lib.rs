//! Everything in the operator that answers others: health probes, metrics and traces, admission webhooks, the
//! plugins' own HTTP and DNS ports, and Inquiries.
//!
//! The servers do not know how plugins are found or started. They see them through the trait [`Plugins`].

mod admission;
mod blob_response;
mod connection;
mod diagnostics;
mod dns;
mod health;
mod http;
mod inquiries;
mod listener;
mod message;
mod metrics;
mod pick;
mod plugin_metrics;
mod plugins;
mod ports;
mod tls;
mod transfer;

pub use admission::serve_admission;
pub use diagnostics::Diagnostics;
pub use health::{Readiness, serve_health};
pub use http::{ServeError, ServerHandle};
pub use inquiries::Inquiries;
pub use metrics::{DroppedLines, Metrics};
pub use plugins::{PluginState, PluginSummary, Plugins};
pub use ports::{PortError, PortPool, Ports};
pub use tls::CertificateFiles;
