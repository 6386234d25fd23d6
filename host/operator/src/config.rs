//! All that the operator needs in order to run.

use std::path::PathBuf;

use davit_budget::Budget;
use davit_controller::SetVerbosity;
use davit_lifecycle::{Bundled, SettingValues};
use davit_sandbox::Compiler;
use davit_servers::{CertificateFiles, DroppedLines};
use davit_signature::PublicKey;

pub struct Config {
    pub client: kube::Client,
    /// The API server's `host:port`, for the metrics.
    pub api_server: String,
    /// The bundled plugins that are turned on.
    pub bundled: Vec<Bundled>,
    pub plugin_dir: Option<PathBuf>,
    /// If there are any, one of these keys must have signed every plugin that is not bundled.
    pub public_keys: Vec<PublicKey>,
    pub settings: SettingValues,
    pub compiler: Compiler,
    pub budget: Budget,
    /// The folder that keeps the components that Plugin objects name.
    pub cache_dir: Option<PathBuf>,
    pub redfish: davit_redfish::Config,
    pub blobs: davit_blobs::StoreConfig,
    pub lease_namespace: String,
    /// The name of the Lease to win. Without one, this replica acts as if it were the only one.
    pub election: Option<String>,
    pub webhook: Option<WebhookConfig>,
    /// Where to serve `/healthz` and `/readyz`.
    pub health_address: Option<String>,
    pub metrics: Option<MetricsConfig>,
    /// In a dry run, effects are only reported, and no plugin listens.
    pub is_dry_run: bool,
    pub set_verbosity: SetVerbosity,
    pub dropped_lines: DroppedLines,
}

pub struct WebhookConfig {
    pub address: String,
    pub files: CertificateFiles,
}

pub struct MetricsConfig {
    pub address: String,
    /// Whether the metrics are served over TLS, and only to callers that Kubernetes allows.
    pub is_secure: bool,
    /// Without these files, the certificate is self-signed.
    pub files: Option<CertificateFiles>,
}
