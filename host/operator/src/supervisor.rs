//! The life of one plugin name: load a candidate, make it ready, and swap it in.

use std::{borrow::Cow, fmt, net::SocketAddr, sync::Arc, time::Duration};

use davit_cluster::{KIND_NOT_SERVED, Subscription};
use davit_contract::{Manifest, dns};
use davit_dns::Responder;
use davit_gate::{Guarded, SetupError};
use davit_sandbox::{Digest, Limits, LoadError, MAX_COMPONENT_BYTES};
use tokio::{io::AsyncReadExt, sync::watch, task::JoinSet};
use tokio_util::sync::CancellationToken;

use crate::{
    Bundled, dispatch,
    dns::PluginZone,
    host::Host,
    inform::{self, Inbox},
    listener::Socket,
    plugin_dir::PluginFile,
    roster::Obstacle,
    version::Version,
};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const MAX_RETRY: Duration = Duration::from_secs(5);

#[derive(Clone)]
enum Source {
    Bundled(&'static [u8]),
    File(PluginFile),
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bundled(_) => f.write_str("bundled"),
            Self::File(file) => file.path.display().fmt(f),
        }
    }
}

/// Why a candidate will never run.
#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error("it cannot be read: {0}")]
    Read(#[from] std::io::Error),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error("it is the plugin {0:?}, so its file must be named {0}.wasm")]
    Name(String),
    #[error(transparent)]
    Setup(#[from] SetupError),
    #[error("{0}")]
    Dns(String),
}

/// A version that has all it needs, and whose events are already being queued.
struct Ready {
    source: Source,
    version: Arc<Version>,
    sockets: Vec<Arc<Socket>>,
    dns: Option<Dns>,
    inboxes: Vec<Arc<Inbox>>,
    _triggers: Vec<Subscription>,
}

struct Dns {
    server: Arc<davit_dns::Server>,
    upstreams: Option<Vec<SocketAddr>>,
}

enum Plan {
    Keep,
    Remove,
    Run(Box<Ready>),
}

pub struct Supervisor {
    host: Arc<Host>,
    name: String,
    bundled: Option<Bundled>,
    running: Option<Ready>,
    dispatchers: JoinSet<()>,
}

impl Supervisor {
    pub fn new(host: Arc<Host>, name: String, bundled: Option<Bundled>) -> Self {
        Self { host, name, bundled, running: None, dispatchers: JoinSet::new() }
    }

    /// Follows the plugin's file until `stop`. Fails only if an essential plugin cannot run at all.
    pub async fn run(
        mut self,
        mut files: watch::Receiver<Option<PluginFile>>,
        stop: CancellationToken,
    ) -> Result<(), (String, Rejection)> {
        let follow = async {
            loop {
                let file = files.borrow_and_update().clone();
                // A newer file overtakes one that is still compiling or waiting.
                tokio::select! {
                    plan = self.plan(file) => self.carry_out(plan.map_err(|rejection| (self.name.clone(), rejection))?).await,
                    Ok(()) = files.changed() => continue,
                }
                if files.changed().await.is_err() {
                    std::future::pending::<()>().await;
                }
            }
        };
        let result = stop.run_until_cancelled(follow).await.unwrap_or(Ok(()));
        self.dispatchers.shutdown().await;
        result
    }

    async fn plan(&self, file: Option<PluginFile>) -> Result<Plan, Rejection> {
        if let Some(file) = file {
            match self.prepare(Source::File(file.clone())).await {
                Ok(plan) => return Ok(plan),
                Err(cause) => {
                    tracing::error!(plugin = self.name, file = %file.path.display(), %cause, "plugin refused")
                }
            }
            if self.running.is_some() {
                return Ok(Plan::Keep);
            }
        }
        let Some(Bundled { component, is_essential, .. }) = self.bundled else { return Ok(Plan::Remove) };
        match self.prepare(Source::Bundled(component)).await {
            Err(cause) if !is_essential => {
                tracing::error!(plugin = self.name, %cause, "plugin refused");
                self.host.roster.report(&self.name, &Obstacle::Other(cause.to_string()));
                Ok(if self.running.is_some() { Plan::Remove } else { Plan::Keep })
            }
            plan => plan,
        }
    }

    async fn prepare(&self, source: Source) -> Result<Plan, Rejection> {
        let bytes = read(&source).await?;
        if self.running.as_ref().is_some_and(|running| running.version.guarded.plugin().digest() == Digest::of(&bytes))
        {
            return Ok(Plan::Keep);
        }
        let plugin = self.host.sandbox.load(&bytes, Limits::default()).await?;
        drop(bytes);
        let manifest = plugin.manifest();
        if manifest.name != self.name {
            return Err(Rejection::Name(manifest.name.clone()));
        }
        for setting in self.host.settings.undeclared(manifest) {
            tracing::warn!(plugin = self.name, setting, "the plugin has no such setting");
        }
        let resolve =
            || async { self.host.settings.resolve(manifest).map_err(|cause| Obstacle::Other(cause.to_string())) };
        let settings = self.until_it_works(resolve).await;
        let guarded = Guarded::new(Arc::new(plugin), settings, self.host.supervision.clone()).await?;
        // Before the caches fill, so that clients hear "try again" meanwhile.
        let (sockets, dns) = match self.host.preview {
            None => {
                (self.listen(guarded.manifest()).await, self.listen_for_dns(guarded.manifest().dns.as_ref()).await?)
            }
            Some(_) => (Vec::new(), None),
        };
        self.await_kinds(guarded.manifest()).await;
        let version = Arc::new(Version::new(self.host.clone(), guarded));
        let (namespaced, manifest) = (version.synced().await, version.guarded.manifest());
        let subscribe = |controller| dispatch::subscribe(&version, controller, namespaced[&controller.kind]);
        let triggers = manifest.controllers.iter().flat_map(subscribe).collect();
        let inboxes = manifest.informers.iter().map(|informer| inform::attach(&version, informer)).collect();
        Ok(Plan::Run(Box::new(Ready { source, version, sockets, dns, inboxes, _triggers: triggers })))
    }

    async fn listen(&self, manifest: &Manifest) -> Vec<Arc<Socket>> {
        let mut sockets = Vec::new();
        for address in manifest.listeners.iter().map(|listener| &listener.address) {
            let bind = || async {
                Socket::bind(&self.host, &self.name, address).await.map_err(|cause| cannot_listen(address, cause))
            };
            sockets.push(self.until_it_works(bind).await);
        }
        sockets
    }

    async fn listen_for_dns(&self, wanted: Option<&dns::Server>) -> Result<Option<Dns>, Rejection> {
        let Some((binding, upstreams)) = wanted.map(davit_dns::parse).transpose().map_err(Rejection::Dns)? else {
            return Ok(None);
        };
        let (servers, key) = (&self.host.dns_servers, (self.name.clone(), binding));
        if let Some(server) = servers.get(&key) {
            return Ok(Some(Dns { server, upstreams }));
        }
        let bind = || async { davit_dns::Server::bind(binding).map_err(|cause| cannot_listen(binding.address, cause)) };
        let server = servers.insert(key, self.until_it_works(bind).await);
        tracing::info!(plugin = self.name, address = %binding.address, "listening");
        if !binding.is_on_the_usual_port() {
            tracing::warn!(plugin = self.name, "DNS is not on port 53, which is where most clients look");
        }
        Ok(Some(Dns { server, upstreams }))
    }

    /// No watch starts before all can, so a plugin that a cluster has no use for costs it nothing.
    async fn await_kinds(&self, manifest: &Manifest) {
        let discover = || async {
            for watch in manifest.watches.iter().filter(|watch| !watch.optional) {
                self.host.cluster.discover(&watch.kind).await.map_err(|error| match error.reason.as_str() {
                    KIND_NOT_SERVED => Obstacle::KindNotServed(error.message),
                    _ => Obstacle::Other(error.message),
                })?;
            }
            Ok(())
        };
        self.until_it_works(discover).await;
    }

    async fn until_it_works<T, F: Future<Output = Result<T, Obstacle>>>(&self, attempt: impl Fn() -> F) -> T {
        let mut wait = FIRST_RETRY;
        loop {
            match attempt().await {
                Ok(done) => return done,
                Err(obstacle) => self.host.report_waiting(&self.name, &obstacle),
            }
            tokio::time::sleep(wait).await;
            wait = MAX_RETRY.min(2 * wait);
        }
    }

    async fn carry_out(&mut self, plan: Plan) {
        let next = match plan {
            Plan::Keep => return,
            Plan::Remove => None,
            Plan::Run(ready) => Some(*ready),
        };
        self.dispatchers.shutdown().await;
        self.host.roster.set(&self.name, next.as_ref().map(|ready| &ready.version));
        if let Some(Ready { source, version, sockets, dns, inboxes, .. }) = &next {
            let manifest = version.guarded.manifest();
            sockets
                .iter()
                .zip(&manifest.listeners)
                .for_each(|(socket, listener)| socket.route_to(version.clone(), listener.clone()));
            for controller in &manifest.controllers {
                self.dispatchers.spawn(dispatch::dispatch(version.clone(), controller.clone()));
            }
            for (informer, inbox) in manifest.informers.iter().zip(inboxes) {
                self.dispatchers.spawn(inform::deliver(version.clone(), informer.clone(), inbox.clone()));
            }
            if let Some(Dns { server, upstreams }) = dns {
                server.answer_with(Responder::new(PluginZone::new(version.clone()), upstreams.clone()));
            }
            let digest = version.guarded.plugin().digest();
            tracing::info!(plugin = self.name, version = manifest.version, %digest, %source, "plugin running");
        } else if self.running.is_some() {
            self.host.operands.lock().forget(&self.name);
            self.host.supervision.policies.forget_holds_of(&self.name);
            tracing::info!(plugin = self.name, "plugin removed");
        }
        // Only now, so that what both versions use is never let go.
        self.running = next;
    }
}

fn cannot_listen(address: impl fmt::Display, cause: std::io::Error) -> Obstacle {
    Obstacle::Other(format!("cannot listen on {address}: {cause}"))
}

async fn read(source: &Source) -> std::io::Result<Cow<'static, [u8]>> {
    match source {
        Source::Bundled(bytes) => Ok(Cow::Borrowed(bytes)),
        Source::File(file) => {
            let mut bytes = Vec::new();
            tokio::fs::File::open(&file.path)
                .await?
                .take(MAX_COMPONENT_BYTES as u64 + 1)
                .read_to_end(&mut bytes)
                .await?;
            Ok(Cow::Owned(bytes))
        }
    }
}
