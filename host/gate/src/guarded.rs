use std::sync::Arc;

use davit_cluster::Notice;
use davit_contract::{Listener, Manifest, ManifestError, ObjectRef, SettingError, Settings, Verdict, dns};
use davit_policy::{Grant, Overstep};
use davit_sandbox::{Answer, Cause, Fault, HttpRequest, HttpResponse, Outcome, Plugin, World};

use crate::{gate::Gate, schedule::wire_event};

/// A plugin with its settings and its grant, ready to be called.
pub struct Guarded {
    plugin: Arc<Plugin>,
    settings: Settings,
    manifest: Arc<Manifest>,
    grant: Arc<Grant>,
    caches_only: Arc<Grant>,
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
        Ok(Self {
            plugin,
            settings,
            manifest: Arc::new(manifest),
            caches_only: Arc::new(grant.caches_only()),
            grant: Arc::new(grant),
        })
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
        self.plugin.review(self.gate(world, self.caches_only.clone()), request).await
    }

    pub async fn notify(&self, world: impl World + 'static, informer: &str, notice: Notice) -> Result<Outcome, Fault> {
        self.plugin.notify(self.gate(world, self.grant.clone()), informer, wire_event(notice)).await
    }

    pub async fn answer(&self, world: impl World + 'static, question: &dns::Question) -> Answer<dns::Answer> {
        self.plugin.answer(self.gate(world, self.caches_only.clone()), question).await
    }

    /// The keys to wake when a version is set, other than the one that set it.
    pub fn followers_of_versions(&self, plugin: &str, setter: Option<&ObjectRef>) -> impl Iterator<Item = ObjectRef> {
        let controllers = self.manifest.controllers.iter();
        let keys = controllers.filter_map(|controller| Some(controller.kind.named(controller.on_versions.as_ref()?)));
        keys.filter(move |key| self.manifest.name != plugin || setter != Some(key))
    }

    fn gate(&self, world: impl World + 'static, grant: Arc<Grant>) -> Box<dyn World> {
        Box::new(Gate { world, grant, manifest: self.manifest.clone() })
    }
}
