use std::sync::Arc;

use davit_cluster::Notice;
use davit_contract::{Listener, Manifest, ManifestError, ObjectRef, Query, SettingError, Settings, Verdict, dns};
use davit_policy::{Grant, Overstep, PolicyEngine, excess, grants_for};
use davit_sandbox::{Answer, Cause, Failure, Fault, HttpRequest, HttpResponse, Outcome, Plugin, World};
use davit_trace::{Archive, Ask, Call, Comparison, Recorded, Replay, Tape};

use crate::{
    audit::Caller,
    gate::{Gate, stamp_identity},
    oversight::Oversight,
    schedule::wire_event,
};

/// What the gates of all plugins share.
#[derive(Clone, Default)]
pub struct Supervision {
    pub policies: Arc<PolicyEngine>,
    pub traces: Arc<Archive>,
    /// Nothing is really sent, so there is nothing to audit.
    pub is_dry_run: bool,
}

impl Supervision {
    /// For calls that have no effect. They show what a plugin asks for, of which Policies can only take away.
    pub fn of_a_dry_run() -> Self {
        let supervision = Self { is_dry_run: true, ..Self::default() };
        supervision.policies.load(&[]);
        supervision
    }
}

pub struct Reconciled {
    pub result: Result<Outcome, Fault>,
    pub recorded: Arc<Recorded>,
}

/// A plugin with its settings and its grant, ready to be called.
pub struct Guarded {
    plugin: Arc<Plugin>,
    settings: Arc<Settings>,
    manifest: Arc<Manifest>,
    grant: Arc<Grant>,
    caches_only: Arc<Grant>,
    supervision: Supervision,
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
    pub async fn new(plugin: Arc<Plugin>, settings: Settings, supervision: Supervision) -> Result<Self, SetupError> {
        if let Some(objection) = plugin.check(&settings).await? {
            return Err(SetupError::Objection(objection));
        }
        let manifest = Arc::new(plugin.manifest().clone().expand(&settings)?);
        let grant = Arc::new(Grant::requested_by(&manifest)?);
        Ok(Self {
            plugin,
            settings: Arc::new(settings),
            manifest,
            caches_only: Arc::new(grant.caches_only()),
            grant,
            supervision,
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

    pub async fn reconcile(
        &self,
        mut world: impl World + 'static,
        key: ObjectRef,
        cause: Cause,
        woken_by: Option<String>,
    ) -> Reconciled {
        let (tape, started) = (Tape::default(), world.now());
        let world = Box::new(tape.record(self.gate(world, self.grant.clone(), Some(&key))));
        let result =
            self.plugin.reconcile(world, key.clone(), cause).await.inspect_err(|fault| self.audit(Some(&key), fault));
        let (manifest, settings) = (self.manifest.clone(), self.settings.clone());
        let call = Call { manifest, settings, digest: self.plugin.digest(), key, cause, woken_by, started };
        Reconciled { recorded: self.supervision.traces.keep(call, &tape, &result), result }
    }

    /// Runs another version's call again, within this one's grant. Of `caches`, only those are used.
    /// Random bytes become keys, so it gets the recorded ones only if it is granted all that `active` is.
    pub async fn shadow(&self, active: &Manifest, recorded: &Recorded, caches: impl World + 'static) -> Comparison {
        let is_as_trusted = missing_grants(&grants_for(active), &grants_for(self.manifest())).is_empty();
        let scope = |manifest: &Manifest, query: &Query| manifest.watch(&query.kind).map(|it| it.namespace.clone());
        let (replay, world) = Replay::of(recorded, caches, is_as_trusted, |ask| match ask {
            Ask::Write(write) => {
                stamp_identity(write).ok();
                true
            }
            Ask::Find(query) | Ask::Count(query) => scope(active, query) == scope(self.manifest(), query),
            _ => true,
        });
        let Call { key, cause, .. } = &recorded.call;
        let world = Box::new(self.gate(world, self.grant.clone(), Some(key)));
        replay.compare(&self.plugin.reconcile(world, key.clone(), *cause).await)
    }

    pub async fn handle(
        &self,
        world: impl World + 'static,
        listener: &Listener,
        request: HttpRequest,
    ) -> Result<HttpResponse, Fault> {
        let world = Box::new(self.gate(world, self.grant.for_listener(listener).into(), None));
        self.plugin.handle(world, request).await.inspect_err(|fault| self.audit(None, fault))
    }

    pub async fn review(&self, world: impl World + 'static, request: Vec<u8>) -> Result<Verdict, Fault> {
        let world = Box::new(self.gate(world, self.caches_only.clone(), None));
        self.plugin.review(world, request).await.inspect_err(|fault| self.audit(None, fault))
    }

    pub async fn notify(&self, world: impl World + 'static, informer: &str, notice: Notice) -> Result<Outcome, Fault> {
        let world = Box::new(self.gate(world, self.grant.clone(), None));
        self.plugin.notify(world, informer, wire_event(notice)).await.inspect_err(|fault| self.audit(None, fault))
    }

    pub async fn answer(&self, world: impl World + 'static, question: &dns::Question) -> Answer<dns::Answer> {
        let answer = self.plugin.answer(Box::new(self.gate(world, self.caches_only.clone(), None)), question).await;
        if let Err(Failure::Fault(fault)) = &answer {
            self.audit(None, fault);
        }
        answer
    }

    /// The keys to wake when a version is set, other than the one that set it.
    pub fn followers_of_versions(&self, plugin: &str, setter: Option<&ObjectRef>) -> impl Iterator<Item = ObjectRef> {
        let controllers = self.manifest.controllers.iter();
        let keys = controllers.filter_map(|controller| Some(controller.kind.named(controller.on_versions.as_ref()?)));
        keys.filter(move |key| self.manifest.name != plugin || setter != Some(key))
    }

    fn gate<W: World>(&self, world: W, grant: Arc<Grant>, key: Option<&ObjectRef>) -> Gate<W> {
        let oversight = Oversight::new(self.supervision.policies.clone(), self.manifest.clone(), self.caller(key));
        Gate { world, grant, manifest: self.manifest.clone(), oversight }
    }

    fn caller(&self, key: Option<&ObjectRef>) -> Caller {
        Caller {
            plugin: self.manifest.name.clone(),
            digest: self.plugin.digest(),
            key: key.cloned(),
            is_dry_run: self.supervision.is_dry_run,
        }
    }

    fn audit(&self, key: Option<&ObjectRef>, fault: &Fault) {
        if let Fault::Overstep(attempt) = fault {
            self.caller(key).audit(&"a request outside its grant", "refused", attempt, None);
        }
    }
}
