//! Starts the operator's parts, and stops them in order.

use std::{collections::HashMap, future::pending, io, path::PathBuf, sync::Arc, time::Duration};

use davit_cluster::{Cluster, Election, Leadership};
use davit_redfish::Transport;
use davit_sandbox::{LoadError, Sandbox};
use http::StatusCode;
use tokio::{sync::watch, task::JoinSet, time::timeout};
use tokio_util::{
    sync::CancellationToken,
    task::{AbortOnDropHandle, TaskTracker},
};

use crate::{
    Config, WebhookConfig,
    host::Host,
    plugin_dir::{PluginDir, PluginFile},
    serve,
    supervisor::{Rejection, Supervisor},
    tls,
};

const DRAIN_TIMEOUT: Duration = Duration::from_secs(8);
const RESIGN_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("cannot read the plugin directory {}: {}", .0.display(), .1)]
    PluginDir(PathBuf, io::Error),
    #[error("cannot listen on {0}: {1}")]
    Listen(String, io::Error),
    #[error("cannot load the webhook certificate: {0}")]
    Certificate(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Redfish(#[from] davit_redfish::ConfigError),
    #[error("cannot start the sandbox: {0}")]
    Sandbox(#[from] LoadError),
    #[error("the bundled plugin {0} cannot run: {1}")]
    Bundled(String, Box<Rejection>),
    #[error("lost the Lease")]
    Deposed,
}

/// Runs until `shutdown` completes, or until something makes it wrong to go on.
pub async fn run(config: Config, shutdown: impl Future<Output = ()>) -> Result<(), RunError> {
    let open = |path: PathBuf| PluginDir::open(path.clone()).map_err(|cause| RunError::PluginDir(path, cause));
    let plugin_dir = config.plugin_dir.map(open).transpose()?;
    let cluster = Arc::new(Cluster::new(config.client));
    let mut election =
        config.lease.map(|lease| Election::new(cluster.clone(), &lease.namespace, &lease.name, identity()));
    let host = Arc::new(Host {
        cluster,
        leadership: election.as_ref().map_or_else(Leadership::uncontested, Election::leadership),
        transport: Transport::new(config.redfish)?,
        sandbox: Sandbox::new(config.compiler)?,
        settings: config.settings,
        lanes: Default::default(),
        sockets: Default::default(),
        reviewers: Default::default(),
        calls: TaskTracker::new(),
    });
    let mut servers = Vec::new();
    if let Some(webhook) = config.webhook {
        servers.push(serve_webhooks(host.clone(), webhook).await?);
    }
    if let Some(address) = config.health_address {
        servers
            .push(serve_health(host.clone(), address, config.bundled.iter().map(|(name, _)| *name).collect()).await?);
    }
    let mut plugins = Plugins::start(host.clone(), config.bundled.into_iter().collect(), plugin_dir);
    tracing::info!("operator started");

    let serve_then_drain = async {
        let result = tokio::select! {
            () = shutdown => Ok(()),
            error = plugins.follow() => Err(error),
        };
        tracing::info!("shutting down");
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

/// A supervisor for each plugin name that is bundled or has been seen in the directory.
struct Plugins {
    host: Arc<Host>,
    bundled: HashMap<&'static str, &'static [u8]>,
    directory: Option<PluginDir>,
    files: HashMap<String, watch::Sender<Option<PluginFile>>>,
    supervisors: JoinSet<Result<(), (String, Rejection)>>,
    stop: CancellationToken,
}

impl Plugins {
    fn start(host: Arc<Host>, bundled: HashMap<&'static str, &'static [u8]>, directory: Option<PluginDir>) -> Self {
        let mut initial: HashMap<_, _> = bundled.keys().map(|name| (name.to_string(), None)).collect();
        initial.extend(
            directory.iter().flat_map(|directory| directory.settled.clone()).map(|(name, file)| (name, Some(file))),
        );
        let mut plugins = Self {
            host,
            bundled,
            directory,
            files: HashMap::new(),
            supervisors: JoinSet::new(),
            stop: CancellationToken::new(),
        };
        initial.into_iter().for_each(|(name, file)| plugins.offer(name, file));
        plugins
    }

    fn offer(&mut self, name: String, file: Option<PluginFile>) {
        if let Some(files) = self.files.get(&name) {
            files.send_replace(file);
            return;
        }
        let (sender, files) = watch::channel(file);
        let supervisor = Supervisor::new(self.host.clone(), name.clone(), self.bundled.get(&*name).copied());
        self.supervisors.spawn(supervisor.run(files, self.stop.clone()));
        self.files.insert(name, sender);
    }

    async fn follow(&mut self) -> RunError {
        loop {
            let change = async {
                match &mut self.directory {
                    Some(directory) => directory.next_change().await,
                    None => pending().await,
                }
            };
            tokio::select! {
                (name, file) = change => self.offer(name, file),
                Some(ended) = self.supervisors.join_next() => {
                    if let Err((name, rejection)) = ended.expect("a supervisor does not panic") {
                        return RunError::Bundled(name, Box::new(rejection));
                    }
                }
            }
        }
    }

    async fn stop(&mut self) {
        self.stop.cancel();
        while self.supervisors.join_next().await.is_some() {}
    }
}

async fn serve_webhooks(host: Arc<Host>, config: WebhookConfig) -> Result<AbortOnDropHandle<()>, RunError> {
    let tls = tls::acceptor(config.certificate, config.key).map_err(RunError::Certificate)?;
    let listener = serve::bind(&config.address).await.map_err(|cause| RunError::Listen(config.address, cause))?;
    Ok(serve::serve(listener, Some(tls), move |request| {
        let host = host.clone();
        async move { host.reviewers.answer(request).await.unwrap_or_else(Into::into) }
    }))
}

/// Only bundled plugins count towards readiness, so a bad file cannot take the webhooks down.
async fn serve_health(
    host: Arc<Host>,
    address: String,
    needed: Vec<&'static str>,
) -> Result<AbortOnDropHandle<()>, RunError> {
    let listener = serve::bind(&address).await.map_err(|cause| RunError::Listen(address, cause))?;
    Ok(serve::serve(listener, None, move |request| {
        let missing: Vec<_> = needed.iter().copied().filter(|name| !host.reviewers.is_running(name)).collect();
        std::future::ready(match request.uri().path() {
            "/readyz" if !missing.is_empty() => {
                serve::text(StatusCode::SERVICE_UNAVAILABLE, &format!("not running: {}", missing.join(", ")))
            }
            "/healthz" | "/readyz" => serve::text(StatusCode::OK, "ok"),
            _ => serve::text(StatusCode::NOT_FOUND, "try /healthz or /readyz"),
        })
    }))
}
