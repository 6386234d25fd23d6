//! Serves the imports of a 0.1 component. Each function converts its types and forwards to [`Call`].

use bytes::Bytes;
use davit_services::{OperandVersion, Reply, ServiceResult, one_line};
use wasmtime::{Result, component::Resource};

use super::bindings::davit::operator::{
    blobs, cache, cluster, http_client, metrics, redfish, runtime, secrets,
    types::{self, Json, ObjectRef},
    versions,
};
use crate::call::{Call, OpenBmc};

/// The outer error traps the call, and the inner one goes to the plugin.
type Lowered<T> = Result<Result<T, types::Error>>;

fn lower<T, U>(result: ServiceResult<T>, convert: impl FnOnce(T) -> U, call: &mut Call) -> Lowered<U> {
    Ok(call.deliver(result)?.map(convert).map_err(Into::into))
}

/// The contract's reply has no field for headers, so they stay with the handle.
fn lower_reply(reply: ServiceResult<Reply>, bmc: &Resource<OpenBmc>, call: &mut Call) -> Lowered<redfish::Reply> {
    call.bmcs.get_mut(bmc)?.headers = reply.as_ref().map(|reply| reply.headers.clone()).unwrap_or_default();
    lower(reply, Into::into, call)
}

fn object(json: Option<Bytes>) -> Option<Json> {
    json.map(Into::into)
}

fn objects(found: Vec<Bytes>) -> Vec<Json> {
    found.into_iter().map(Into::into).collect()
}

impl types::Host for Call {}

impl cache::Host for Call {
    fn get(&mut self, target: ObjectRef) -> Lowered<Option<Json>> {
        lower(self.services()?.cached(&target.into()), object, self)
    }

    fn find(&mut self, query: Json) -> Lowered<Vec<Json>> {
        lower(Call::find(self, &query), objects, self)
    }

    fn report_unreadable(&mut self, target: ObjectRef, resource_version: String, cause: String) -> Result<()> {
        Ok(self.services()?.report_unreadable(&target.into(), &resource_version, &one_line(&cause))?)
    }

    fn rows(&mut self, projection: Json) -> Lowered<Json> {
        lower(Call::rows(self, &projection), Into::into, self)
    }

    fn count(&mut self, query: Json) -> Lowered<u32> {
        lower(Call::count(self, &query), |count| u32::try_from(count).unwrap_or(u32::MAX), self)
    }
}

impl cluster::Host for Call {
    async fn get(&mut self, target: ObjectRef) -> Lowered<Option<Json>> {
        lower(Call::get(self, &target.into()).await, object, self)
    }

    async fn list(&mut self, query: Json) -> Lowered<Vec<Json>> {
        lower(Call::list(self, &query).await, objects, self)
    }

    async fn list_page(&mut self, query: Json, options: Json) -> Lowered<Json> {
        lower(Call::list_page(self, &query, &options).await, Into::into, self)
    }

    async fn create(&mut self, target: ObjectRef, document: Json) -> Lowered<Json> {
        lower(Call::create(self, target.into(), &document).await, Into::into, self)
    }

    async fn patch(&mut self, target: ObjectRef, patch: Json, options: Json) -> Lowered<Json> {
        lower(Call::patch(self, target.into(), &patch, &options).await, Into::into, self)
    }

    async fn delete(&mut self, target: ObjectRef, preconditions: Json) -> Lowered<()> {
        lower(Call::delete(self, target.into(), &preconditions).await, drop, self)
    }
}

impl redfish::Host for Call {
    fn refresh(&mut self, origin: String) -> Lowered<bool> {
        lower(Call::refresh(self, &origin), |is_polled| is_polled, self)
    }
}

impl redfish::HostBmc for Call {
    fn open(&mut self, target: Json) -> Lowered<Resource<OpenBmc>> {
        Ok(match lower(self.open_bmc(&target), |access| OpenBmc { access, headers: Vec::new() }, self)? {
            Ok(bmc) => Ok(self.bmcs.push(bmc)?),
            Err(error) => Err(error),
        })
    }

    async fn read(&mut self, bmc: Resource<OpenBmc>, path: String, options: Json) -> Lowered<redfish::Reply> {
        let access = self.bmcs.get(&bmc)?.access.clone();
        lower_reply(self.redfish_read(access, &path, &options).await, &bmc, self)
    }

    async fn send(
        &mut self,
        bmc: Resource<OpenBmc>,
        method: redfish::Method,
        path: String,
        body: Json,
        options: Json,
    ) -> Lowered<redfish::Reply> {
        let access = self.bmcs.get(&bmc)?.access.clone();
        lower_reply(self.redfish_write(access, method.into(), &path, body.into(), &options).await, &bmc, self)
    }

    fn headers(&mut self, bmc: Resource<OpenBmc>) -> Result<Vec<(String, String)>> {
        self.meter.host_call()?;
        Ok(self.bmcs.get(&bmc)?.headers.clone())
    }

    async fn run(&mut self, bmc: Resource<OpenBmc>, command: Json) -> Lowered<redfish::Ran> {
        let bmc = self.bmcs.get(&bmc)?.access.clone();
        lower(self.ssh(bmc, &command).await, Into::into, self)
    }

    fn drop(&mut self, bmc: Resource<OpenBmc>) -> Result<()> {
        self.bmcs.delete(bmc)?;
        Ok(())
    }
}

impl http_client::Host for Call {
    async fn fetch(&mut self, request: Json, body: Vec<u8>) -> Lowered<http_client::Fetched> {
        lower(Call::fetch(self, &request, body.into()).await, Into::into, self)
    }
}

impl blobs::Host for Call {
    async fn read_manifest(&mut self, repository: Json, reference: String) -> Lowered<Json> {
        lower(Call::read_manifest(self, &repository, &reference).await, Into::into, self)
    }

    async fn measure(&mut self, file: Json) -> Lowered<u64> {
        lower(Call::measure(self, &file).await, |size| size, self)
    }

    async fn fetch(&mut self, blob: Json) -> Lowered<bool> {
        lower(self.fetch_blob(&blob).await, |is_stored| is_stored, self)
    }

    async fn attach(&mut self, body: Json) -> Lowered<()> {
        lower(self.attach_blob(&body).await, drop, self)
    }
}

impl secrets::Host for Call {
    async fn fingerprint(&mut self, secret: Json) -> Lowered<String> {
        lower(Call::fingerprint(self, &secret).await, |digest| digest, self)
    }

    async fn user_name(&mut self, credentials: Json) -> Lowered<String> {
        lower(Call::user_name(self, &credentials).await, |name| name, self)
    }
}

impl metrics::Host for Call {
    fn record(&mut self, samples: Json) -> Result<()> {
        Ok(self.record_metrics(&samples)?)
    }
}

impl runtime::Host for Call {
    fn now(&mut self) -> Result<i64> {
        Ok(self.services()?.now().as_millisecond())
    }

    fn random(&mut self, length: u16) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length.into()];
        self.services()?.fill_random(&mut bytes);
        Ok(bytes)
    }

    fn log(&mut self, level: runtime::Level, message: String, source: Option<String>) -> Result<()> {
        Ok(Call::log(self, level.into(), &message, source.as_deref())?)
    }

    fn settings(&mut self) -> Result<Json> {
        Ok(serde_json::to_vec(self.services()?.settings())?)
    }

    fn wake(&mut self, key: ObjectRef) -> Result<()> {
        Ok(self.services()?.wake(key.into())?)
    }

    fn set_verbosity(&mut self, level: u8) -> Result<Option<u8>> {
        Ok(self.services()?.set_verbosity(level)?)
    }

    fn abort(&mut self, message: String) -> Result<()> {
        Err(Call::abort(self, &message).into())
    }
}

impl versions::Host for Call {
    fn set(&mut self, operand: String, version: Option<String>) -> Result<()> {
        Ok(self.services()?.set_version(operand, version)?)
    }

    fn all(&mut self) -> Result<Vec<versions::Entry>> {
        let entry = |OperandVersion { plugin, operand, version }| versions::Entry { plugin, operand, version };
        Ok(self.services()?.versions().into_iter().map(entry).collect())
    }
}
