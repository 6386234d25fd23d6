use std::sync::Arc;

use davit_contract::{Listener, Manifest, ManifestError, ObjectRef, SettingError, Settings, Verdict};
use davit_policy::{Grant, Overstep};
use davit_sandbox::{Cause, Fault, HttpRequest, HttpResponse, Outcome, Plugin, World};

use crate::gate::Gate;

/// A plugin with its settings and its grant, ready to be called.
pub struct Guarded {
    plugin: Arc<Plugin>,
    settings: Settings,
    manifest: Arc<Manifest>,
    grant: Arc<Grant>,
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(transparent)]
    Setting(#[from] SettingError),
    #[error("{0}")]
    Objection(String),
    #[error("it was stopped while checking its settings: {0}")]
    Check(#[from] Fault),
    #[error("its manifest is invalid: {0}")]
    Manifest(#[from] ManifestError),
    #[error("its manifest oversteps its own permissions: {0}")]
    Overstep(#[from] Overstep),
}

impl Guarded {
    /// Grants the plugin what its manifest asks for.
    pub async fn new(plugin: Arc<Plugin>, settings: Settings) -> Result<Self, SetupError> {
        if let Some(objection) = plugin.check(&settings).await? {
            return Err(SetupError::Objection(objection));
        }
        let manifest = plugin.manifest().clone().expand(&settings)?;
        let grant = Grant::requested_by(&manifest)?;
        Ok(Self { plugin, settings, manifest: Arc::new(manifest), grant: Arc::new(grant) })
    }

    pub fn plugin(&self) -> &Plugin {
        &self.plugin
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// With its references to settings filled in.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub async fn reconcile(&self, world: impl World + 'static, key: ObjectRef, cause: Cause) -> Result<Outcome, Fault> {
        self.plugin.reconcile(self.gate(world, self.grant.clone()), key, cause).await
    }

    pub async fn handle(
        &self,
        world: impl World + 'static,
        listener: &Listener,
        request: HttpRequest,
    ) -> Result<HttpResponse, Fault> {
        self.plugin.handle(self.gate(world, self.grant.for_listener(listener).into()), request).await
    }

    pub async fn review(&self, world: impl World + 'static, request: Vec<u8>) -> Result<Verdict, Fault> {
        self.plugin.review(self.gate(world, self.grant.for_admission().into()), request).await
    }

    fn gate(&self, world: impl World + 'static, grant: Arc<Grant>) -> Box<dyn World> {
        Box::new(Gate { world, grant, manifest: self.manifest.clone() })
    }
}
