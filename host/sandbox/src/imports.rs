//! The contract's imports: meter the request, decode it, and pass it to the world.

use bytes::Bytes;
use davit_contract::{BmcTarget, Change, ErrorKind, Fetch, Method, Write};
use serde::de::DeserializeOwned;
use wasmtime::component::{Resource, ResourceTable};

use crate::{
    Answer, Failure, Fault, Fetched, Level, OperandVersion, RedfishWrite, Reply, World,
    bindings::davit::operator::{
        cache, cluster, http_client, redfish, runtime,
        types::{self, Json, ObjectRef},
        versions,
    },
    limits::{Meter, one_line},
};

/// The outer error stops the call; the inner one is for the plugin.
type Lowered<T> = wasmtime::Result<Result<T, types::Error>>;

/// The host's side of one call.
pub struct Call {
    /// Absent while the plugin describes itself.
    pub world: Option<Box<dyn World>>,
    pub meter: Meter,
    /// The end of what it has written to WASI's standard output and error.
    pub printed: Vec<u8>,
    bmcs: ResourceTable,
}

impl Call {
    pub fn new(world: Option<Box<dyn World>>, meter: Meter) -> Self {
        Self { world, meter, printed: Vec::new(), bmcs: ResourceTable::new() }
    }

    fn world(&mut self) -> Result<&mut dyn World, Fault> {
        self.meter.host_call()?;
        match &mut self.world {
            Some(world) => Ok(world.as_mut()),
            None => Err(Fault::Contract("describe and check may not call the host".into())),
        }
    }

    fn lower_objects(&self, found: Answer<Vec<Bytes>>) -> Lowered<Vec<Json>> {
        self.meter.reply_of(found.iter().flatten().map(|object| object.len()).sum())?;
        lower(found.map(|objects| objects.into_iter().map(Into::into).collect()))
    }

    async fn write(&mut self, target: ObjectRef, change: Answer<Change>) -> Answer<Json> {
        self.meter.writes.spend()?;
        Ok(self.world()?.write(Write { target: target.into(), change: change? }).await?.into())
    }
}

fn lower<T>(answer: Answer<T>) -> Lowered<T> {
    match answer {
        Ok(value) => Ok(Ok(value)),
        Err(Failure::Error(error)) => Ok(Err(error.into())),
        Err(Failure::Fault(fault)) => Err(fault.into()),
    }
}

fn decode<T: DeserializeOwned>(what: &str, json: &[u8]) -> Answer<T> {
    serde_json::from_slice(json)
        .map_err(|cause| ErrorKind::Invalid.because(format!("malformed {what}: {cause}")).into())
}

impl types::Host for Call {}

impl cache::Host for Call {
    fn get(&mut self, target: ObjectRef) -> Lowered<Option<Json>> {
        lower(self.world()?.cached(&target.into()).map(|object| object.map(Into::into)))
    }

    fn find(&mut self, query: Json) -> Lowered<Vec<Json>> {
        let world = self.world()?;
        let found = decode("query", &query).and_then(|query| world.find(&query));
        self.lower_objects(found)
    }

    fn count(&mut self, query: Json) -> Lowered<u32> {
        let world = self.world()?;
        let count = decode("query", &query).and_then(|query| world.count(&query));
        lower(count.map(|count| u32::try_from(count).unwrap_or(u32::MAX)))
    }
}

impl cluster::Host for Call {
    async fn get(&mut self, target: ObjectRef) -> Lowered<Option<Json>> {
        lower(self.world()?.live(&target.into()).await.map(|object| object.map(Into::into)))
    }

    async fn list(&mut self, query: Json) -> Lowered<Vec<Json>> {
        let world = self.world()?;
        let found = async { world.list(&decode("query", &query)?).await }.await;
        self.lower_objects(found)
    }

    async fn create(&mut self, target: ObjectRef, document: Json) -> Lowered<Json> {
        lower(self.write(target, decode("document", &document).map(Change::Create)).await)
    }

    async fn patch(&mut self, target: ObjectRef, patch: Json, options: Json) -> Lowered<Json> {
        let change = decode("patch", &patch).and_then(|patch| Ok(Change::Patch(patch, decode("options", &options)?)));
        lower(self.write(target, change).await)
    }

    async fn delete(&mut self, target: ObjectRef, preconditions: Json) -> Lowered<()> {
        lower(self.write(target, decode("preconditions", &preconditions).map(Change::Delete)).await.map(drop))
    }
}

impl redfish::Host for Call {}

impl redfish::HostBmc for Call {
    fn open(&mut self, target: Json) -> Lowered<Resource<BmcTarget>> {
        self.meter.open_bmcs.spend()?;
        match decode("BMC target", &target) {
            Ok(target) => Ok(Ok(self.bmcs.push(target)?)),
            Err(failure) => lower(Err(failure)),
        }
    }

    async fn read(&mut self, bmc: Resource<BmcTarget>, path: String, options: Json) -> Lowered<Reply> {
        let bmc = self.bmcs.get(&bmc)?.clone();
        let world = self.world()?;
        lower(async { world.redfish_read(&bmc, &path, decode("options", &options)?).await }.await)
    }

    async fn send(
        &mut self,
        bmc: Resource<BmcTarget>,
        method: redfish::Method,
        path: String,
        body: Json,
        options: Json,
    ) -> Lowered<Reply> {
        self.meter.writes.spend()?;
        let bmc = self.bmcs.get(&bmc)?.clone();
        let world = self.world()?;
        let write = decode("options", &options).map(|options| RedfishWrite {
            method: method.into(),
            path,
            body: body.into(),
            options,
        });
        lower(async { world.redfish_write(&bmc, write?).await }.await)
    }

    fn drop(&mut self, bmc: Resource<BmcTarget>) -> wasmtime::Result<()> {
        self.bmcs.delete(bmc)?;
        Ok(())
    }
}

impl http_client::Host for Call {
    async fn fetch(&mut self, request: Json, body: Vec<u8>) -> Lowered<Fetched> {
        let request = decode::<Fetch>("request", &request);
        if request.as_ref().is_ok_and(|request| request.method != Method::Get) {
            self.meter.writes.spend()?;
        }
        let world = self.world()?;
        lower(async { world.fetch(request?, body.into()).await }.await)
    }
}

impl runtime::Host for Call {
    fn now(&mut self) -> wasmtime::Result<i64> {
        Ok(self.world()?.now().as_millisecond())
    }

    fn random(&mut self, length: u16) -> wasmtime::Result<Vec<u8>> {
        let mut bytes = vec![0; length.into()];
        self.world()?.fill_random(&mut bytes);
        Ok(bytes)
    }

    fn log(&mut self, level: Level, message: String, source: Option<String>) -> wasmtime::Result<()> {
        self.meter.log_lines.spend()?;
        self.world()?.log(level, &one_line(&message), source.as_deref().map(one_line).as_deref());
        Ok(())
    }

    fn settings(&mut self) -> wasmtime::Result<Json> {
        Ok(serde_json::to_vec(self.world()?.settings())?)
    }

    fn wake(&mut self, key: ObjectRef) -> wasmtime::Result<()> {
        Ok(self.world()?.wake(key.into())?)
    }

    fn set_verbosity(&mut self, level: u8) -> wasmtime::Result<Option<u8>> {
        Ok(self.world()?.set_verbosity(level)?)
    }

    fn abort(&mut self, message: String) -> wasmtime::Result<()> {
        Err(Fault::Crash(one_line(&message)).into())
    }
}

impl versions::Host for Call {
    fn set(&mut self, operand: String, version: Option<String>) -> wasmtime::Result<()> {
        Ok(self.world()?.set_version(operand, version)?)
    }

    fn all(&mut self) -> wasmtime::Result<Vec<OperandVersion>> {
        Ok(self.world()?.versions())
    }
}
