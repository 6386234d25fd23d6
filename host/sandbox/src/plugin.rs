use std::{
    sync::{Arc, atomic::AtomicUsize},
    time::Duration,
};

use davit_contract::{Error, Manifest, ObjectRef, Settings, Verdict, dns};
use wasmtime::{
    Engine, Store,
    component::{Component, HasSelf, Instance, InstancePre, Linker},
};

use crate::{
    Answer, Cause, Compiler, Digest, Fault, HttpRequest, HttpResponse, InformerEvent, Limits, LoadError, World,
    bindings::{
        self,
        exports::davit::operator::{admission, dns_zone, http_handler, informer, manifest, reconciler},
    },
    compiler,
    cpu::{self, CpuMeter, SlowLane},
    fault::SUPPORTED_VERSIONS,
    imports::Call,
    limits::{MAX_MESSAGE_BYTES, Meter, one_line},
    wasi,
};

/// Turns component bytes into plugins. One serves the whole process.
pub struct Sandbox {
    engine: Engine,
    linker: Linker<Call>,
    compiler: Compiler,
}

impl Sandbox {
    pub fn new(compiler: Compiler) -> Result<Self, LoadError> {
        let engine = compiler::engine()?;
        cpu::start_clock(&engine);
        let mut linker = Linker::new(&engine);
        bindings::Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |call| call).expect("the linker was empty");
        Ok(Self { engine, linker, compiler })
    }

    pub async fn load(&self, bytes: &[u8], limits: Limits) -> Result<Plugin, LoadError> {
        let digest = Digest::of(bytes);
        let component = self.compiler.compile(&self.engine, bytes, digest).await?;
        self.check_contract_version(&component)?;
        let mut linker = self.linker.clone();
        let linked = wasi::add_to(&mut linker, &component).and_then(|()| linker.instantiate_pre(&component));
        let linked = linked.map_err(|cause| LoadError::Import(one_line(&format!("{cause:#}"))))?;
        let mut plugin = Plugin {
            manifest: Manifest::default(),
            digest,
            limits,
            memory: Arc::default(),
            slow_lane: SlowLane::default(),
            describer: manifest::GuestIndices::new(&linked).map_err(|_| LoadError::Export("manifest"))?,
            reconciler: reconciler::GuestIndices::new(&linked).ok(),
            http_handler: http_handler::GuestIndices::new(&linked).ok(),
            admission: admission::GuestIndices::new(&linked).ok(),
            informer: informer::GuestIndices::new(&linked).ok(),
            dns_zone: dns_zone::GuestIndices::new(&linked).ok(),
            linked,
        };
        plugin.manifest = Manifest::parse(&plugin.describe().await?)?;
        plugin.check_exports().await?;
        Ok(plugin)
    }

    fn check_contract_version(&self, component: &Component) -> Result<(), LoadError> {
        let shape = component.component_type();
        let names = shape.imports(&self.engine).chain(shape.exports(&self.engine)).map(|(name, _)| name);
        let mut versions = names
            .filter(|name| name.starts_with("davit:operator/"))
            .map(|name| name.split_once('@').map_or("(none)", |(_, version)| version));
        match versions.find(|version| !version.starts_with(SUPPORTED_VERSIONS)) {
            Some(version) => Err(LoadError::ContractVersion(version.into())),
            None => Ok(()),
        }
    }
}

/// The contract's `outcome`, documented there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    AgainAfter(Duration),
    Transient(Error),
    Terminal(Error),
}

/// A compiled plugin. Each call gets a fresh instance.
pub struct Plugin {
    manifest: Manifest,
    digest: Digest,
    limits: Limits,
    memory: Arc<AtomicUsize>,
    slow_lane: SlowLane,
    linked: InstancePre<Call>,
    describer: manifest::GuestIndices,
    reconciler: Option<reconciler::GuestIndices>,
    http_handler: Option<http_handler::GuestIndices>,
    admission: Option<admission::GuestIndices>,
    informer: Option<informer::GuestIndices>,
    dns_zone: Option<dns_zone::GuestIndices>,
}

impl Plugin {
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The plugin's own objection to these settings, if it has one.
    pub async fn check(&self, settings: &Settings) -> Result<Option<String>, Fault> {
        let verdict = self.call(None, async |store, instance| {
            self.describer.load(&mut *store, &instance)?.call_check(store, &serde_json::to_vec(settings)?).await
        });
        Ok(verdict.await?.err().map(|objection| one_line(&objection)))
    }

    pub async fn reconcile(&self, world: Box<dyn World>, key: ObjectRef, cause: Cause) -> Result<Outcome, Fault> {
        let export = exported(&self.reconciler)?;
        let outcome = self.call(Some(world), async |store, instance| {
            export.load(&mut *store, &instance)?.call_reconcile(store, &key.into(), cause).await
        });
        Ok(match outcome.await? {
            reconciler::Outcome::Done => Outcome::Done,
            reconciler::Outcome::AgainAfter(millis) => Outcome::AgainAfter(Duration::from_millis(millis)),
            reconciler::Outcome::Transient(error) => Outcome::Transient(error.into()),
            reconciler::Outcome::Terminal(error) => Outcome::Terminal(error.into()),
        })
    }

    pub async fn handle(&self, world: Box<dyn World>, request: HttpRequest) -> Result<HttpResponse, Fault> {
        let export = exported(&self.http_handler)?;
        self.call(Some(world), async |store, instance| {
            export.load(&mut *store, &instance)?.call_handle(store, &request).await
        })
        .await
    }

    pub async fn review(&self, world: Box<dyn World>, request: Vec<u8>) -> Result<Verdict, Fault> {
        let export = exported(&self.admission)?;
        let verdict = self.call(Some(world), async |store, instance| {
            export.load(&mut *store, &instance)?.call_review(store, &request).await
        });
        serde_json::from_slice(&verdict.await?).map_err(|cause| Fault::Contract(format!("malformed verdict: {cause}")))
    }

    pub async fn notify(&self, world: Box<dyn World>, name: &str, event: InformerEvent) -> Result<Outcome, Fault> {
        let export = exported(&self.informer)?;
        let taken = self.call(Some(world), async |store, instance| {
            export.load(&mut *store, &instance)?.call_notify(store, name, &event).await
        });
        Ok(taken.await?.map_or_else(|error| Outcome::Transient(error.into()), |()| Outcome::Done))
    }

    pub async fn answer(&self, world: Box<dyn World>, question: &dns::Question) -> Answer<dns::Answer> {
        let export = exported(&self.dns_zone)?;
        let answer = self.call(Some(world), async |store, instance| {
            export.load(&mut *store, &instance)?.call_answer(store, &serde_json::to_vec(question)?).await
        });
        let answer = serde_json::from_slice(&answer.await?.map_err(Error::from)?);
        Ok(answer.map_err(|cause| Fault::Contract(one_line(&format!("malformed DNS answer: {cause}"))))?)
    }

    async fn describe(&self) -> Result<Vec<u8>, Fault> {
        self.call(None, async |store, instance| self.describer.load(&mut *store, &instance)?.call_describe(store).await)
            .await
    }

    /// Finds a missing or mistyped export now, while the previous version still runs.
    async fn check_exports(&self) -> Result<(), LoadError> {
        let Manifest { controllers, listeners, admission, informers, dns, .. } = &self.manifest;
        let missing = self.call(None, async |store, instance| {
            // The generated types have the same methods, but no trait in common.
            macro_rules! has {
                ($export:ident) => {
                    self.$export.as_ref().is_some_and(|export| export.load(&mut *store, &instance).is_ok())
                };
            }
            let exports = [
                ("reconciler", controllers.is_empty() || has!(reconciler)),
                ("http-handler", listeners.is_empty() || has!(http_handler)),
                ("admission", admission.is_empty() || has!(admission)),
                ("informer", informers.is_empty() || has!(informer)),
                ("dns-zone", dns.is_none() || has!(dns_zone)),
            ];
            Ok(exports.into_iter().find_map(|(name, in_order)| (!in_order).then_some(name)))
        });
        missing.await?.map_or(Ok(()), |name| Err(LoadError::Export(name)))
    }

    async fn call<T>(
        &self,
        world: Option<Box<dyn World>>,
        invoke: impl AsyncFnOnce(&mut Store<Call>, Instance) -> wasmtime::Result<T>,
    ) -> Result<T, Fault> {
        let mut store =
            Store::new(self.linked.engine(), Call::new(world, Meter::new(self.limits, self.memory.clone())));
        store.limiter(|call| &mut call.meter);
        store.set_hostcall_fuel(MAX_MESSAGE_BYTES);
        let cpu = CpuMeter::attach(&mut store, self.limits.cpu);
        let result = cpu.run(&self.slow_lane, async {
            let instance = self.linked.instantiate_async(&mut store).await?;
            invoke(&mut store, instance).await
        });
        let result = result.await;
        store.data_mut().conclude(result)
    }
}

fn exported<T>(export: &Option<T>) -> Result<&T, Fault> {
    export.as_ref().ok_or_else(|| Fault::Contract("it lacks the export that was called".into()))
}
