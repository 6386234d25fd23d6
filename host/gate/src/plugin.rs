//! A plugin with its settings and its grant. Every call that can reach the cluster or a BMC starts here.

use std::sync::Arc;

use davit_contract::{
    Listener, Manifest, ManifestError, Mutation, ObjectRef, Query, SettingError, Settings, Verdict, dns,
};
use davit_policy::{Grant, Overstep, PolicyEngine, grants_for, missing_grants};
use davit_services::{
    Backend, Cause, Digest, Failure, Fault, HostServices, HttpRequest, HttpResponse, InformerEvent, Outcome,
    PluginExports, ServiceResult,
};
use davit_trace::{CallInfo, Comparison, HostRequest, RecordedCall, Replay, Tape, TraceStore};
use serde_json::Value;

use crate::{
    audit::Caller,
    enforcer::PolicyEnforcer,
    gate::Gate,
    write::{generate_name, stamp_identity},
};

/// What the gates of all plugins share.
#[derive(Clone, Default)]
pub struct GateContext {
    pub policies: Arc<PolicyEngine>,
    pub traces: Arc<TraceStore>,
    /// In a dry run nothing is sent, so nothing is audited, and no rate is recorded.
    pub is_dry_run: bool,
}

impl GateContext {
    /// Makes a context with no Policies, for a shadow, whose calls only show what it asks for.
    pub fn for_shadow() -> Self {
        let context = Self { is_dry_run: true, ..Self::default() };
        context.policies.load(&[]);
        context
    }
}

/// How a reconcile ended, and its recording.
pub struct Reconciled {
    pub result: Result<Outcome, Fault>,
    pub recorded: Arc<RecordedCall>,
}

/// A plugin with its settings and its grant, ready to be called.
pub struct GatedPlugin {
    plugin: Arc<dyn PluginExports>,
    settings: Arc<Settings>,
    manifest: Arc<Manifest>,
    grant: Arc<Grant>,
    caches_only: Arc<Grant>,
    context: GateContext,
}

/// Why a loaded plugin cannot run with the given settings.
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

impl GatedPlugin {
    /// Grants the plugin what its manifest asks for.
    pub async fn new(
        plugin: Arc<dyn PluginExports>,
        settings: Settings,
        context: GateContext,
    ) -> Result<Self, SetupError> {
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
            context,
        })
    }

    pub fn digest(&self) -> Digest {
        self.plugin.digest()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Returns the manifest, with its references to settings filled in.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Calls the plugin for one key, and keeps a trace of the call.
    ///
    /// Each request of the plugin passes the recorder, then the gate, and only then reaches `services`. A trace
    /// therefore shows what the plugin asked and was told, refusals included.
    pub async fn reconcile(
        &self,
        mut services: impl Backend + 'static,
        key: ObjectRef,
        cause: Cause,
        woken_by: Option<String>,
    ) -> Reconciled {
        let (tape, started) = (Tape::default(), services.now());
        let gate = self.gate(services, self.grant.clone(), Some(&key));
        let services = Box::new(tape.record(gate));
        let result = self
            .plugin
            .reconcile(services, key.clone(), cause)
            .await
            .inspect_err(|fault| self.audit(Some(&key), fault));
        let (manifest, settings) = (self.manifest.clone(), self.settings.clone());
        let call = CallInfo { manifest, settings, digest: self.plugin.digest(), key, cause, woken_by, started };
        Reconciled { recorded: self.context.traces.keep(call, &tape, &result), result }
    }

    /// Replays a call of the active version on this one, within this one's grant. `caches` answers only cache reads.
    ///
    /// Random bytes become keys, so this version gets the recorded ones only if it is granted all that `active` is.
    pub async fn shadow(
        &self,
        active: &Manifest,
        recorded: &RecordedCall,
        caches: impl HostServices + 'static,
    ) -> Comparison {
        let is_as_trusted = missing_grants(&grants_for(active), &grants_for(self.manifest())).is_empty();
        let scope = |manifest: &Manifest, query: &Query| manifest.watch(&query.kind).map(|it| it.namespace.clone());
        let (replay, services) =
            Replay::for_shadow(recorded, self.manifest.clone(), caches, is_as_trusted, |ask| match ask {
                HostRequest::Write(write) => {
                    generate_name(write, String::new);
                    stamp_identity(write).ok();
                    true
                }
                HostRequest::Find(query) | HostRequest::Count(query) => {
                    scope(active, query) == scope(self.manifest(), query)
                }
                _ => true,
            });
        let CallInfo { key, cause, .. } = &recorded.call;
        let services = Box::new(self.gate(services, self.grant.clone(), Some(key)));
        replay.compare(&self.plugin.reconcile(services, key.clone(), *cause).await)
    }

    pub async fn handle(
        &self,
        services: impl Backend + 'static,
        listener: &Listener,
        request: HttpRequest,
    ) -> Result<HttpResponse, Fault> {
        let services = Box::new(self.gate(services, self.grant.for_listener(listener).into(), None));
        self.plugin.handle(services, request).await.inspect_err(|fault| self.audit(None, fault))
    }

    pub async fn review(&self, services: impl Backend + 'static, request: Vec<u8>) -> Result<Verdict, Fault> {
        Ok(self.admit(services, request).await?.verdict)
    }

    /// Asks the plugin how to change the `object` of an admission request. Only an admitted object gets a patch.
    pub async fn mutate(&self, services: impl Backend + 'static, mut request: Value) -> Result<Mutation, Fault> {
        request["mutating"] = true.into();
        let Mutation { verdict, patch } = self.admit(services, request.to_string().into()).await?;
        Ok(Mutation { patch: patch.filter(|_| verdict == Verdict::Allow && request["object"].is_object()), verdict })
    }

    pub async fn notify(
        &self,
        services: impl Backend + 'static,
        informer: &str,
        event: InformerEvent,
    ) -> Result<Outcome, Fault> {
        let services = Box::new(self.gate(services, self.grant.clone(), None));
        self.plugin.notify(services, informer, event).await.inspect_err(|fault| self.audit(None, fault))
    }

    pub async fn answer(
        &self,
        services: impl Backend + 'static,
        question: &dns::Question,
    ) -> ServiceResult<dns::Answer> {
        let answer = self.plugin.answer(Box::new(self.gate(services, self.caches_only.clone(), None)), question).await;
        if let Err(Failure::Fault(fault)) = &answer {
            self.audit(None, fault);
        }
        answer
    }

    /// Returns the keys that this plugin wants queued when an operand's version is set.
    pub fn keys_following_versions(&self) -> impl Iterator<Item = ObjectRef> {
        let controllers = self.manifest.controllers.iter();
        controllers.filter_map(|controller| Some(controller.kind.named(controller.on_versions.as_ref()?)))
    }

    async fn admit(&self, services: impl Backend + 'static, request: Vec<u8>) -> Result<Mutation, Fault> {
        let services = Box::new(self.gate(services, self.caches_only.clone(), None));
        self.plugin.review(services, request).await.inspect_err(|fault| self.audit(None, fault))
    }

    fn gate<S: Backend>(&self, services: S, grant: Arc<Grant>, key: Option<&ObjectRef>) -> Gate<S> {
        let enforcer = PolicyEnforcer::new(self.context.policies.clone(), self.manifest.clone(), self.caller(key));
        Gate { services, grant, manifest: self.manifest.clone(), enforcer }
    }

    fn caller(&self, key: Option<&ObjectRef>) -> Caller {
        Caller {
            plugin: self.manifest.name.clone(),
            digest: self.plugin.digest(),
            key: key.cloned(),
            is_dry_run: self.context.is_dry_run,
        }
    }

    fn audit(&self, key: Option<&ObjectRef>, fault: &Fault) {
        if let Fault::Overstep(attempt) = fault {
            self.caller(key).audit(&"a request outside its grant", "refused", attempt, None);
        }
    }
}
