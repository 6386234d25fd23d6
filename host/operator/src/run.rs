//! Starts the operator's parts, and stops them in order.

use std::{future::pending, io, path::PathBuf, sync::Arc, time::Duration};

use davit_cluster::{Cluster, Election, Leadership};
use davit_gate::Supervision;
use davit_redfish::Transport;
use davit_sandbox::{LoadError, Sandbox};
use tokio::{net::TcpListener, time::timeout};
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::{
    Config, MetricsConfig, WebhookConfig, admission::Reviewers, diagnostics, dry_run, health::Health, host::Host,
    inquiries, metrics::Metrics, plugin_dir::PluginDir, plugin_status, plugins::Plugins, policies, serve, tls,
};

const DRAIN_TIMEOUT: Duration = Duration::from_secs(8);
const RESIGN_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("cannot read the plugin directory {}: {}", .0.display(), .1)]
    PluginDir(PathBuf, io::Error),
    #[error("cannot listen on {0}: {1}")]
    Listen(String, io::Error),
    #[error("cannot load a certificate: {0}")]
    Certificate(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Redfish(#[from] davit_redfish::ConfigError),
    #[error("cannot start the sandbox: {0}")]
    Sandbox(#[from] LoadError),
    #[error("the bundled plugin {0} cannot run: {1}")]
    Bundled(String, String),
    #[error("lost the Lease")]
    Deposed,
}

/// Runs until `shutdown` completes, or until something makes it wrong to go on.
pub async fn run(config: Config, shutdown: impl Future<Output = ()>) -> Result<(), RunError> {
    let open = |path: PathBuf| PluginDir::open(path.clone()).map_err(|cause| RunError::PluginDir(path, cause));
    let plugin_dir = config.plugin_dir.map(open).transpose()?;
    let cluster = Arc::new(Cluster::new(config.client));
    let (identity, metrics) =
        (identity(), Metrics::new(config.api_server, config.lease.as_ref().map(|it| it.name.clone())));
    let mut election =
        config.lease.map(|lease| Election::new(cluster.clone(), &lease.namespace, &lease.name, identity.clone()));
    let host = Arc::new(Host {
        identity,
        outbound: Default::default(),
        cache_dir: config.cache_dir,
        cluster,
        leadership: election.as_ref().map_or_else(Leadership::uncontested, Election::leadership),
        transport: Transport::new(config.redfish)?,
        sandbox: Sandbox::new(config.compiler)?,
        settings: config.settings,
        lanes: Default::default(),
        sockets: Default::default(),
        roster: Default::default(),
        supervision: if config.is_dry_run { Supervision::of_a_dry_run() } else { Supervision::default() },
        are_wishes_whole: Default::default(),
        suspended: Default::default(),
        policies_caught_up: Default::default(),
        preview: config.is_dry_run.then(Default::default),
        inboxes: Default::default(),
        dns_servers: Default::default(),
        operands: Default::default(),
        metrics,
        verbosity: Default::default(),
        set_verbosity: config.set_verbosity,
        calls: TaskTracker::new(),
    });
    let chores = if config.is_dry_run {
        host.policies_caught_up.send_replace(true);
        vec![tokio::spawn(dry_run::tell_totals(host.clone()))]
    } else {
        vec![tokio::spawn(plugin_status::report(host.clone())), tokio::spawn(inquiries::answer(host.clone()))]
    };
    let chores: Vec<_> = chores.into_iter().map(AbortOnDropHandle::new).collect();
    let follow_policies = || AbortOnDropHandle::new(tokio::spawn(policies::follow(host.clone())));
    let mut tasks = Vec::from_iter((!config.is_dry_run).then(follow_policies));
    if let Some(webhook) = config.webhook {
        tasks.push(serve_webhooks(host.clone(), webhook).await?);
    }
    if let Some(address) = config.health_address {
        let health = Health::new(host.clone(), config.bundled.iter().map(|plugin| plugin.name).collect());
        let answer = move |request| std::future::ready(health.answer(&request));
        tasks.push(serve::serve(bind(address).await?, None, answer));
    }
    if let Some(metrics) = config.metrics {
        tasks.push(serve_metrics(host.clone(), metrics).await?);
    }
    let mut plugins = Plugins::new(host.clone(), config.bundled, plugin_dir);
    tracing::info!("operator started");

    let serve_then_drain = async {
        let result = tokio::select! {
            () = shutdown => Ok(()),
            error = plugins.follow() => Err(error),
        };
        tracing::info!("shutting down");
        // Reporting on would show every plugin as stopped.
        drop(chores);
        plugins.stop().await;
        host.calls.close();
        (result, timeout(DRAIN_TIMEOUT, host.calls.wait()).await.is_ok())
    };
    let campaign = async {
        match &mut election {
            Some(election) => election.campaign().await,
            None => pending().await,
        }
    };
    let (result, is_drained) = tokio::select! {
        ended = serve_then_drain => ended,
        () = campaign => (Err(RunError::Deposed), false),
    };
    // With a request of ours still in flight, the next leader had better wait the Lease out.
    if let Some(election) = election.filter(|_| is_drained)
        && let Ok(Err(error)) = timeout(RESIGN_TIMEOUT, election.resign()).await
    {
        tracing::warn!(%error, "the Lease could not be given up");
    }
    host.transport.shutdown().await;
    result
}

/// The pod's name for people, and a random part in case a restart reuses it.
fn identity() -> String {
    let random = getrandom::u64().expect("the operating system provides randomness");
    format!("{}_{random:016x}", std::env::var("HOSTNAME").unwrap_or_else(|_| "davit".into()))
}

async fn bind(address: String) -> Result<TcpListener, RunError> {
    serve::bind(&address).await.map_err(|cause| RunError::Listen(address, cause))
}

async fn serve_webhooks(host: Arc<Host>, config: WebhookConfig) -> Result<AbortOnDropHandle<()>, RunError> {
    let tls = tls::acceptor(Some(config.files)).map_err(RunError::Certificate)?;
    let reviewers = Arc::new(Reviewers::new(host));
    Ok(serve::serve(bind(config.address).await?, Some(tls), move |request| {
        let reviewers = reviewers.clone();
        async move { reviewers.answer(request).await.unwrap_or_else(Into::into) }
    }))
}

async fn serve_metrics(host: Arc<Host>, config: MetricsConfig) -> Result<AbortOnDropHandle<()>, RunError> {
    let MetricsConfig { address, is_secure, files } = config;
    let tls = is_secure.then(|| tls::acceptor(files)).transpose().map_err(RunError::Certificate)?;
    Ok(serve::serve(bind(address).await?, tls, move |request| {
        let answer = diagnostics::answer(host.clone(), request, is_secure);
        async { answer.await.unwrap_or_else(Into::into) }
    }))
}
