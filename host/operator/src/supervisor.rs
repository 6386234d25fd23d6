//! The life of one plugin name: load a candidate, make it ready, and swap it in.

use std::{borrow::Cow, fmt, sync::Arc, time::Duration};

use davit_cluster::Subscription;
use davit_gate::{Guarded, SetupError};
use davit_sandbox::{Digest, Limits, LoadError, MAX_COMPONENT_BYTES};
use tokio::{io::AsyncReadExt, sync::watch, task::JoinSet};
use tokio_util::sync::CancellationToken;

use crate::{dispatch, host::Host, listener::Socket, plugin_dir::PluginFile, version::Version};

const RETRY: Duration = Duration::from_secs(1);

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
}

/// A version that has all it needs, and whose events are already being queued.
struct Ready {
    source: Source,
    version: Arc<Version>,
    sockets: Vec<Arc<Socket>>,
    _triggers: Vec<Subscription>,
}

enum Plan {
    Keep,
    Remove,
    Run(Ready),
}

pub struct Supervisor {
    host: Arc<Host>,
    name: String,
    bundled: Option<&'static [u8]>,
    running: Option<Ready>,
    dispatchers: JoinSet<()>,
}

impl Supervisor {
    pub fn new(host: Arc<Host>, name: String, bundled: Option<&'static [u8]>) -> Self {
        Self { host, name, bundled, running: None, dispatchers: JoinSet::new() }
    }

    /// Follows the plugin's file until `stop`. Fails only if a bundled plugin cannot run at all.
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
        match self.bundled {
            Some(bytes) => self.prepare(Source::Bundled(bytes)).await,
            None => Ok(Plan::Remove),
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
        let settings = self.until_it_works(|| async { self.host.settings.resolve(manifest) }).await;
        let version = Arc::new(Version::new(self.host.clone(), Guarded::new(Arc::new(plugin), settings).await?));
        let namespaced = version.synced().await;
        let manifest = version.guarded.manifest();
        let mut sockets = Vec::new();
        for listener in &manifest.listeners {
            let address = &listener.address;
            let bind = || async {
                self.host
                    .sockets
                    .bind(&self.name, address)
                    .await
                    .map_err(|cause| format!("cannot listen on {address}: {cause}"))
            };
            sockets.push(self.until_it_works(bind).await);
        }
        let triggers = manifest
            .controllers
            .iter()
            .flat_map(|controller| dispatch::subscribe(&version, controller, namespaced[&controller.kind]));
        let triggers = triggers.collect();
        Ok(Plan::Run(Ready { source, version, sockets, _triggers: triggers }))
    }

    async fn until_it_works<T, E: ToString, F: Future<Output = Result<T, E>>>(&self, attempt: impl Fn() -> F) -> T {
        let mut reported = String::new();
        loop {
            match attempt().await.map_err(|cause| cause.to_string()) {
                Ok(done) => return done,
                Err(reason) if reason != reported => {
                    tracing::warn!(plugin = self.name, reason, "plugin waiting");
                    reported = reason;
                }
                Err(_) => {}
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    async fn carry_out(&mut self, plan: Plan) {
        let next = match plan {
            Plan::Keep => return,
            Plan::Remove => None,
            Plan::Run(ready) => Some(ready),
        };
        self.dispatchers.shutdown().await;
        self.host.reviewers.set(&self.name, next.as_ref().map(|ready| &ready.version));
        if let Some(Ready { source, version, sockets, .. }) = &next {
            let manifest = version.guarded.manifest();
            sockets
                .iter()
                .zip(&manifest.listeners)
                .for_each(|(socket, listener)| socket.route_to(version.clone(), listener.clone()));
            for controller in &manifest.controllers {
                self.dispatchers.spawn(dispatch::dispatch(version.clone(), controller.clone()));
            }
            let digest = version.guarded.plugin().digest();
            tracing::info!(plugin = self.name, version = manifest.version, %digest, %source, "plugin running");
        } else if self.running.is_some() {
            tracing::info!(plugin = self.name, "plugin removed");
        }
        // Only now, so that what both versions use is never let go.
        self.running = next;
    }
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
