//! Builds the operator's parts, starts them, and stops them in order.

use std::{future::pending, io, path::PathBuf, sync::Arc, time::Duration};

use davit_blobs::BlobStore;
use davit_cluster::{Cluster, Election, KIND_NOT_SERVED, Leadership, keep_heartbeat};
use davit_controller::{BlindSpots, DryRunReport, Runtime, RuntimeConfig, follow_policies};
use davit_gate::GateContext;
use davit_lifecycle::{
    EssentialPluginFailed, LifecycleConfig, PluginDir, PluginManager, PluginRegistry, ReadinessCheck, write_statuses,
};
use davit_oci::OciRegistries;
use davit_redfish::Transport;
use davit_sandbox::{LoadError, Sandbox};
use davit_servers::{Diagnostics, Inquiries, Metrics, PluginState, Plugins, ServeError, serve_admission, serve_health};
use davit_supervise::{TaskFailed, vital};
use tokio::{task::JoinSet, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::config::{Config, MetricsConfig, WebhookConfig};

/// How long a shutdown waits for the calls in flight.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(8);
const RESIGN_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("cannot read the plugin directory {}: {}", .0.display(), .1)]
    PluginDir(PathBuf, io::Error),
    #[error("cannot use the folder of --blob-cache: {0}")]
    BlobCache(io::Error),
    #[error(transparent)]
    Serve(#[from] ServeError),
    #[error(transparent)]
    Redfish(#[from] davit_redfish::ConfigError),
    #[error("cannot start the sandbox: {0}")]
    Sandbox(#[from] LoadError),
    #[error(transparent)]
    Plugin(#[from] EssentialPluginFailed),
    #[error(transparent)]
    Task(#[from] TaskFailed),
    #[error("lost the Lease")]
    LeaseLost,
}

/// The parts that a shutdown has to stop.
struct Operator {
    plugins: PluginManager,
    runtime: Arc<Runtime>,
    /// The tasks that report on plugins. They stop first, or they would show every plugin as stopped.
    reporters: JoinSet<()>,
    /// The servers and the task that follows Policies. They stop last, since calls in flight need them.
    _services: Vec<AbortOnDropHandle<()>>,
}

/// Runs until `shutdown` completes, the Lease is lost, or an essential plugin or a vital task fails.
pub async fn run(config: Config, shutdown: impl Future<Output = ()>) -> Result<(), RunError> {
    let open = |path: PathBuf| PluginDir::open(path.clone()).map_err(|cause| RunError::PluginDir(path, cause));
    let plugin_dir = config.plugin_dir.map(open).transpose()?;

    // The clients of the API server and of the BMCs.
    let (cluster, identity) = (Arc::new(Cluster::new(config.client)), identity());
    let elect = |name| Election::new(cluster.clone(), &config.lease_namespace, name, identity.clone());
    let election = config.election.as_deref().map(elect);
    let leadership = election.as_ref().map_or_else(Leadership::uncontested, Election::leadership);
    let transport = Transport::new(config.redfish)?;

    // The controller runtime.
    let dry_run = config.is_dry_run.then(Arc::<DryRunReport>::default);
    let gate = GateContext { is_dry_run: config.is_dry_run, ..GateContext::default() };
    let runtime = Arc::new(Runtime::new(RuntimeConfig {
        cluster: cluster.clone(),
        leadership: leadership.clone(),
        transport: transport.clone(),
        gate: gate.clone(),
        blobs: BlobStore::new(config.blobs, OciRegistries).map_err(RunError::BlobCache)?,
        budget: config.budget.clone(),
        dry_run: dry_run.clone(),
        set_verbosity: config.set_verbosity,
    }));

    // The plugin lifecycle.
    let registry = Arc::<PluginRegistry>::default();
    let bundled_names = config.bundled.iter().map(|plugin| plugin.name).collect();
    let lifecycle = LifecycleConfig {
        cluster: cluster.clone(),
        leadership: leadership.clone(),
        runtime: runtime.clone(),
        registry: registry.clone(),
        sandbox: Sandbox::new(config.compiler)?.within(config.budget.clone()),
        budget: config.budget.clone(),
        settings: config.settings,
        cache_dir: config.cache_dir,
        public_keys: config.public_keys,
    };
    let plugins = PluginManager::new(lifecycle, config.bundled, plugin_dir);

    // The background tasks.
    let (mut reporters, mut services) = (JoinSet::new(), Vec::new());
    if let Some(report) = dry_run {
        let (cluster, registry) = (cluster.clone(), registry.clone());
        let totals = async move { report.log_totals(|| blind_spots(&cluster, &*registry)).await };
        reporters.spawn(vital("the dry run's report", totals));
    } else {
        let (cluster, leadership, traces) = (cluster.clone(), leadership.clone(), gate.traces.clone());
        let statuses = write_statuses(cluster.clone(), leadership.clone(), registry.clone());
        reporters.spawn(vital("the task that writes the Plugins' status", statuses));
        if election.is_none() {
            let (cluster, identity) = (cluster.clone(), identity.clone());
            let heartbeat = async move { keep_heartbeat(&cluster, &config.lease_namespace, &identity).await };
            reporters.spawn(vital("the heartbeat", heartbeat));
        }
        let inquiries = Inquiries { cluster, leadership, identity, traces, plugins: registry.clone() };
        reporters.spawn(vital("the task that answers Inquiries", inquiries.run()));
    }
    let policies = vital("the task that follows the Policies", follow_policies(runtime.clone()));
    services.push(AbortOnDropHandle::new(tokio::spawn(policies)));

    // The servers.
    if let Some(WebhookConfig { address, files }) = config.webhook {
        services.push(serve_admission(&address, files, registry.clone(), &config.budget).await?);
    }
    if let Some(address) = config.health_address {
        let readiness = ReadinessCheck::new(cluster.clone(), registry.clone(), gate.policies.clone(), bundled_names);
        services.push(serve_health(&address, &config.budget, move || readiness.check()).await?);
    }
    if let Some(MetricsConfig { address, is_secure, files }) = config.metrics {
        let metrics = Metrics {
            runtime: runtime.clone(),
            plugins: registry,
            cluster: cluster.clone(),
            api_server: config.api_server,
            transport: transport.clone(),
            budget: config.budget.clone(),
            dropped_lines: config.dropped_lines,
            lease: config.election.map(|name| (name, leadership)),
        };
        services.push(Diagnostics { cluster, metrics, traces: gate.traces, is_secure }.serve(&address, files).await?);
    }
    tracing::info!(memory_limit_mib = config.budget.limit() >> 20, "operator started");

    let mut operator = Operator { plugins, runtime, reporters, _services: services };
    let result = operator.run_under(election, shutdown).await;
    transport.shutdown().await;
    result
}

impl Operator {
    /// Runs the plugins while campaigning for the Lease, and gives the Lease up after a clean stop.
    async fn run_under(
        &mut self,
        mut election: Option<Election>,
        shutdown: impl Future<Output = ()>,
    ) -> Result<(), RunError> {
        let campaign = async {
            match &mut election {
                Some(election) => election.campaign().await,
                None => pending().await,
            }
        };
        let (result, is_drained) = tokio::select! {
            ended = self.run_then_drain(shutdown) => ended,
            () = campaign => {
                self.reporters.abort_all();
                (Err(RunError::LeaseLost), false)
            }
        };
        // If a request may still be in flight, the Lease is left to expire, so that the next leader starts after it.
        if let Some(election) = election.filter(|_| is_drained)
            && let Ok(Err(error)) = timeout(RESIGN_TIMEOUT, election.resign()).await
        {
            tracing::warn!(%error, "the Lease could not be given up");
        }
        result
    }

    /// Returns why the operator stops, and whether every call has ended.
    async fn run_then_drain(&mut self, shutdown: impl Future<Output = ()>) -> (Result<(), RunError>, bool) {
        let result = tokio::select! {
            () = shutdown => Ok(()),
            error = self.plugins.run() => Err(error.into()),
            error = davit_supervise::failed() => Err(error.into()),
        };
        tracing::info!("shutting down");
        self.reporters.abort_all();
        self.plugins.stop().await;
        (result, timeout(DRAIN_TIMEOUT, self.runtime.drain()).await.is_ok())
    }
}

/// A plugin whose kinds the cluster lacks is no blind spot, since it has no objects to look at.
fn blind_spots(cluster: &Cluster, plugins: &dyn Plugins) -> BlindSpots {
    let stuck = plugins.summaries().into_iter().filter(|it| it.state == PluginState::NotReady && it.active.is_none());
    BlindSpots {
        unreadable_objects: cluster.unreadable_counts().values().sum(),
        plugins_not_running: stuck.filter(|plugin| plugin.reason != KIND_NOT_SERVED).count(),
    }
}

/// This replica's name in the Lease: the pod's name, and a random part in case a restart reuses that name.
fn identity() -> String {
    let random = getrandom::u64().expect("the operating system provides randomness");
    format!("{}_{random:016x}", std::env::var("HOSTNAME").unwrap_or_else(|_| "davit".into()))
}
