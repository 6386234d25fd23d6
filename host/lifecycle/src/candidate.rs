//! Takes one source as far towards running as it can go, and keeps that progress for the next attempt.

use std::{borrow::Cow, sync::Arc};

use davit_contract::Manifest;
use davit_controller::{PluginVersion, Role};
use davit_gate::GateContext;
use davit_sandbox::Plugin;
use davit_servers::Ports;

use crate::{
    context::Context,
    desired::{Location, PluginSource},
    error::StartError,
    rbac,
    running::Running,
};

/// A source that the supervisor is trying to start.
pub struct Candidate {
    pub source: PluginSource,
    role: Role,
    progress: Progress,
    /// The ports that are open so far. They stay open between attempts.
    ports: Ports,
}

enum Progress {
    New,
    /// The component is kept while it waits for a signature.
    Fetched(Cow<'static, [u8]>),
    Compiled(Arc<Plugin>),
    /// The version's watches run, and its caches are filling.
    Watching(Arc<PluginVersion>),
    /// The error is final, so later attempts only repeat it.
    Failed(StartError),
}

impl Candidate {
    pub fn new(source: PluginSource, role: Role) -> Self {
        Self { source, role, progress: Progress::New, ports: Ports::default() }
    }

    /// Makes one attempt. On success the version's caches are full and its events are queued, but it has not started.
    pub async fn advance(&mut self, context: &Context, name: &str) -> Result<Running, StartError> {
        let result = self.attempt(context, name).await;
        if let Err(error) = &result
            && error.is_final()
        {
            self.progress = Progress::Failed(error.clone());
        }
        result
    }

    async fn attempt(&mut self, context: &Context, name: &str) -> Result<Running, StartError> {
        loop {
            self.progress = match &self.progress {
                Progress::Failed(error) => return Err(error.clone()),
                Progress::New => Progress::Fetched(context.loader.fetcher.fetch(&self.source.location).await?),
                Progress::Fetched(bytes) => {
                    Progress::Compiled(Arc::new(context.loader.compile(name, &self.source, bytes).await?))
                }
                Progress::Compiled(plugin) => {
                    let is_active = self.role == Role::Active;
                    let gate = if is_active { context.runtime.gate().clone() } else { GateContext::for_shadow() };
                    let plugin = context.loader.configure(plugin.clone(), &self.source, gate).await?;
                    self.meet_prerequisites(context, plugin.manifest()).await?;
                    let version = PluginVersion::new(context.runtime.clone(), plugin, self.role);
                    version.keep_track_record(is_active && matches!(self.source.location, Location::Object(..)));
                    Progress::Watching(Arc::new(version))
                }
                Progress::Watching(version) => {
                    version.sync().await.map_err(StartError::Waiting)?;
                    let ports = std::mem::take(&mut self.ports);
                    let running = Running::new(version.clone(), self.source.clone(), ports);
                    self.progress = Progress::New;
                    return Ok(running);
                }
            };
        }
    }

    /// Opens the plugin's ports, and checks that the cluster has its kinds and that RBAC allows its requests.
    async fn meet_prerequisites(&mut self, context: &Context, manifest: &Manifest) -> Result<(), StartError> {
        let has_effects = self.role == Role::Active && !context.runtime.is_dry_run();
        if has_effects {
            // The ports open before the caches fill, so that clients are told to retry and are not refused.
            self.ports.open(&context.ports, manifest).await?;
        }
        // Until the Plugin objects have been read, one of them might still suspend or replace this source.
        context.registry.wait_for_plugin_objects().await;
        // No watch starts until all of them can, so that a plugin whose CRDs are missing costs the cluster nothing.
        for watch in manifest.watches.iter().filter(|watch| !watch.optional) {
            context.cluster.discover(&watch.kind).await?;
        }
        // Bundled plugins skip the check, since the chart's RBAC is made for them and each verb costs a request.
        if has_effects && !matches!(self.source.location, Location::Bundled(_)) {
            rbac::check(&context.cluster, manifest).await?;
        }
        Ok(())
    }
}
