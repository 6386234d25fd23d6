//! A loaded plugin, and the fresh, metered instance in which each of its calls runs.

use std::sync::{Arc, atomic::AtomicUsize};

use async_trait::async_trait;
use davit_budget::{Account, Budget, Pool};
use davit_contract::{Manifest, Mutation, ObjectRef, Settings, dns};
use davit_services::{
    Cause, Digest, Fault, HostServices, HttpRequest, HttpResponse, InformerEvent, MAX_MESSAGE_BYTES, Outcome,
    PluginExports, ServiceResult, one_line,
};
use wasmtime::Store;

use crate::{
    Limits, LoadError,
    adapter::{Export, Guest},
    call::Call,
    cpu::{CpuMeter, LongCallLock},
    limits::{Meter, STACK_BYTES},
    placement::{Place, Placement},
    runtime::{Exports, Linked},
};

/// What a call is charged at its start, besides the memory that its instance begins with. Most calls need no more.
const HEADROOM_BYTES: usize = STACK_BYTES + (512 << 10);

/// A compiled and linked plugin. It is called through [`PluginExports`].
pub struct Plugin {
    manifest: Manifest,
    digest: Digest,
    limits: Limits,
    /// The bytes of memory that all of this plugin's running calls have together.
    memory: Arc<AtomicUsize>,
    /// The memory that a fresh instance has.
    initial_memory: usize,
    /// The budget's account for reconciles and informers.
    work: Account,
    /// The account for all other calls. A reconcile that holds memory may be waiting for its own plugin's webhook.
    requests: Account,
    long_calls: LongCallLock,
    placement: Placement,
}

impl Plugin {
    /// Asks the component for its manifest, and checks that it has the exports that the manifest needs.
    pub(crate) async fn new(
        placement: Placement,
        digest: Digest,
        limits: Limits,
        budget: &Budget,
    ) -> Result<Self, LoadError> {
        let (manifest, memory, long_calls) = Default::default();
        let [work, requests] = std::array::from_fn(|_| Account::new(budget, Pool::Calls));
        let mut plugin =
            Self { manifest, digest, limits, memory, initial_memory: 0, work, requests, long_calls, placement };
        let linked = plugin.placement.transient()?.linked;
        let describe = plugin.call_at(
            || Ok(linked.clone().into()),
            &plugin.requests,
            None,
            async |exports, guest| Ok((guest.store.data().meter.memory(), exports.describe(guest).await?)),
        );
        let (initial_memory, described) = describe.await?;
        plugin.initial_memory = initial_memory;
        plugin.manifest = Manifest::parse(&described)?;
        plugin.check_exports(linked).await?;
        plugin.placement.allow_slots(&plugin.manifest);
        Ok(plugin)
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// Returns the plugin's reason for refusing these settings, if it refuses them.
    pub async fn check(&self, settings: &Settings) -> Result<Option<String>, Fault> {
        let checked = self.call_at(
            || self.placement.transient(),
            &self.requests,
            None,
            async |exports, guest| exports.check(guest, serde_json::to_vec(settings)?).await,
        );
        Ok(checked.await?.err().map(|reason| one_line(&reason)))
    }

    /// Finds a missing or mistyped export at load time, while the plugin's previous version still runs.
    async fn check_exports(&self, linked: Arc<Linked>) -> Result<(), LoadError> {
        let Manifest { controllers, listeners, informers, dns, .. } = &self.manifest;
        let needs = [
            (Export::Reconciler, !controllers.is_empty()),
            (Export::HttpHandler, !listeners.is_empty()),
            (Export::Admission, self.manifest.webhooks().next().is_some()),
            (Export::Informer, !informers.is_empty()),
            (Export::DnsZone, dns.is_some()),
        ];
        let missing = self.call_at(
            || Ok(linked.into()),
            &self.requests,
            None,
            async |exports, mut guest| {
                Ok(needs.into_iter().find(|(export, is_needed)| *is_needed && !exports.has(&mut guest, *export)))
            },
        );
        missing.await?.map_or(Ok(()), |(export, _)| Err(LoadError::Export(export.name())))
    }

    async fn call<T>(
        &self,
        account: &Account,
        services: Box<dyn HostServices>,
        invoke: impl AsyncFnOnce(Exports, Guest<'_>) -> wasmtime::Result<T>,
    ) -> Result<T, Fault> {
        self.call_at(|| self.placement.lasting(), account, Some(services), invoke).await
    }

    /// Waits for memory, runs `invoke` on a fresh instance within the plugin's limits, and then finishes the call.
    async fn call_at<'a, T>(
        &self,
        place: impl FnOnce() -> Result<Place<'a>, LoadError>,
        account: &Account,
        services: Option<Box<dyn HostServices>>,
        invoke: impl AsyncFnOnce(Exports, Guest<'_>) -> wasmtime::Result<T>,
    ) -> Result<T, Fault> {
        let charge = account.admit(self.initial_memory + HEADROOM_BYTES).await;
        let place = place().map_err(|cause| Fault::Crash(format!("in the host: {cause}")))?;
        let Linked { component, exports } = &*place.linked;
        let call = Call::new(services, Meter::new(self.limits, self.memory.clone(), charge));
        let mut store = Store::new(component.engine(), call);
        store.limiter(|call| &mut call.meter);
        store.set_hostcall_fuel(MAX_MESSAGE_BYTES);
        let cpu = CpuMeter::attach(&mut store, self.limits.cpu);
        let result = cpu.run(&self.long_calls, async {
            let instance = component.instantiate_async(&mut store).await?;
            invoke(exports.clone(), Guest { store: &mut store, instance }).await
        });
        let result = result.await;
        store.data_mut().finish(result)
    }
}

#[async_trait]
impl PluginExports for Plugin {
    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn digest(&self) -> Digest {
        self.digest
    }

    async fn check(&self, settings: &Settings) -> Result<Option<String>, Fault> {
        Plugin::check(self, settings).await
    }

    async fn reconcile(&self, services: Box<dyn HostServices>, key: ObjectRef, cause: Cause) -> Result<Outcome, Fault> {
        self.call(&self.work, services, async |exports, guest| exports.reconcile(guest, key, cause).await).await
    }

    async fn notify(
        &self,
        services: Box<dyn HostServices>,
        name: &str,
        event: InformerEvent,
    ) -> Result<Outcome, Fault> {
        let taken = self.call(&self.work, services, async |exports, guest| exports.notify(guest, name, event).await);
        Ok(taken.await?.map_or_else(Outcome::Transient, |()| Outcome::Done))
    }

    async fn handle(&self, services: Box<dyn HostServices>, request: HttpRequest) -> Result<HttpResponse, Fault> {
        self.call(&self.requests, services, async |exports, guest| exports.handle(guest, request).await).await
    }

    async fn review(&self, services: Box<dyn HostServices>, request: Vec<u8>) -> Result<Mutation, Fault> {
        let verdict =
            self.call(&self.requests, services, async |exports, guest| exports.review(guest, request).await).await?;
        serde_json::from_slice(&verdict).map_err(|cause| Fault::Contract(format!("malformed verdict: {cause}")))
    }

    async fn answer(&self, services: Box<dyn HostServices>, question: &dns::Question) -> ServiceResult<dns::Answer> {
        let answer = self.call(&self.requests, services, async |exports, guest| {
            exports.answer(guest, serde_json::to_vec(question)?).await
        });
        let answer = serde_json::from_slice(&answer.await??);
        Ok(answer.map_err(|cause| Fault::Contract(one_line(&format!("malformed DNS answer: {cause}"))))?)
    }
}
