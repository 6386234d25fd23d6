//! The host's side of one call, shared by all generations: meter each request, decode it, and pass it on.

use std::time::Instant;

use bytes::Bytes;
use davit_address::{Link, LinkError};
use davit_contract::{BmcAccess, Change, Error, ErrorKind, Fetch, Method, ObjectRef, Write};
use davit_services::{
    BmcHandle, Failure, Fault, Fetched, HostServices, Level, Ran, RedfishWrite, Reply, ServiceResult, one_line,
};
use serde::de::DeserializeOwned;
use wasmtime::component::ResourceTable;

use crate::{clock::Clock, limits::Meter};

/// How much of the end of a plugin's standard output and error is kept.
pub const MAX_PRINTED_BYTES: usize = 8192;
/// How much of that goes into a crash report.
const CRASH_REPORT_BYTES: usize = 1500;

/// The data of one call's wasmtime store.
pub struct Call {
    /// `None` while the plugin describes itself or checks its settings, when it may not call the host.
    pub services: Option<Box<dyn HostServices>>,
    pub meter: Meter,
    /// The [`OpenBmc`] behind each BMC handle that the plugin holds.
    pub bmcs: ResourceTable,
    pub clock: Clock,
    printed: Vec<u8>,
    /// The fault that has ended the call. After a mistaken request, the plugin still gets to say where it made that.
    stopped: Option<Fault>,
}

/// A BMC that the plugin has a handle on.
pub struct OpenBmc {
    pub access: BmcAccess,
    /// The headers of the latest reply.
    pub headers: Vec<(String, String)>,
}

fn decode<T: DeserializeOwned>(what: &str, json: &[u8]) -> ServiceResult<T> {
    serde_json::from_slice(json)
        .map_err(|cause| ErrorKind::Invalid.because(format!("malformed {what}: {cause}")).into())
}

/// Parses where a Redfish request goes. No grant covers a path that a BMC might resolve to another.
fn parse_address(target: BmcAccess, method: Method, path: &str) -> ServiceResult<(BmcHandle, Link)> {
    let link = match path.parse() {
        Err(LinkError::Disguised(_)) => {
            return Err(Fault::Overstep(format!("it may not send {method} {path:?} to a BMC")).into());
        }
        parsed => parsed.map_err(invalid_address)?,
    };
    Ok((BmcHandle { origin: target.origin.parse().map_err(invalid_address)?, target }, link))
}

fn invalid_address(cause: impl std::error::Error) -> Error {
    ErrorKind::Invalid.because(cause.to_string()).with_reason("InvalidAddress")
}

/// Picks the cause of a crash from what was printed. Go starts with it, and other runtimes end with it.
fn crash_report(printed: &str) -> String {
    let go_report = ["panic: ", "fatal error: "].iter().filter_map(|start| printed.find(start)).min();
    let part =
        &printed[go_report.unwrap_or(printed.ceil_char_boundary(printed.len().saturating_sub(CRASH_REPORT_BYTES)))..];
    one_line(&part[..part.floor_char_boundary(CRASH_REPORT_BYTES)].split_whitespace().collect::<Vec<_>>().join(" "))
}

impl Call {
    pub fn new(services: Option<Box<dyn HostServices>>, meter: Meter) -> Self {
        Self {
            services,
            meter,
            bmcs: ResourceTable::new(),
            clock: Clock::default(),
            printed: Vec::new(),
            stopped: None,
        }
    }

    /// Counts one host call against the limits, and returns the services that answer it.
    pub fn services(&mut self) -> Result<&mut dyn HostServices, Fault> {
        self.stopped.clone().map_or(Ok(()), Err)?;
        self.meter.host_call()?;
        self.clock.mark_stale();
        match &mut self.services {
            Some(services) => Ok(services.as_mut()),
            None => Err(Fault::Contract("describe and check may not call the host".into())),
        }
    }

    /// Sorts a request's result: the outer error traps the call, and the inner one goes to the plugin.
    ///
    /// A trap would lose the place of a mistaken request, so the plugin gets one error first. It reaches nothing more.
    pub fn deliver<T>(&mut self, result: ServiceResult<T>) -> Result<Result<T, Error>, Fault> {
        match result {
            Ok(value) => Ok(Ok(value)),
            Err(Failure::Error(error)) => Ok(Err(error)),
            Err(Failure::Fault(fault @ (Fault::Overstep(_) | Fault::Contract(_)))) if self.stopped.is_none() => {
                let message = self.stopped.insert(fault).to_string();
                Ok(Err(ErrorKind::Denied.because(message).with_reason(Error::STOPPED)))
            }
            Err(Failure::Fault(fault)) => Err(fault),
        }
    }

    /// Returns the fault for a plugin that ends its own call.
    pub fn abort(&mut self, message: &str) -> Fault {
        let (Some(Fault::Overstep(cause)) | Some(Fault::Contract(cause))) = &mut self.stopped else {
            return self.stopped.insert(Fault::Crash(one_line(message))).clone();
        };
        // A plugin that knows nothing of `Stopped` panics with the error, which the fault has already.
        if message.starts_with("at ") {
            *cause += &format!(" ({})", one_line(message));
        }
        Fault::Contract(cause.clone())
    }

    pub fn find(&mut self, query: &[u8]) -> ServiceResult<Vec<Bytes>> {
        self.meter.charge_document(query)?;
        let found = self.services()?.find(&decode("query", query)?)?;
        self.if_they_fit(found)
    }

    pub fn count(&mut self, query: &[u8]) -> ServiceResult<usize> {
        self.meter.charge_document(query)?;
        self.services()?.count(&decode("query", query)?)
    }

    pub fn rows(&mut self, projection: &[u8]) -> ServiceResult<Bytes> {
        self.meter.charge_document(projection)?;
        let rows = self.services()?.rows(&decode("projection", projection)?)?;
        self.meter.charge_record(rows.len())?;
        Ok(rows)
    }

    pub async fn get(&mut self, target: &ObjectRef) -> ServiceResult<Option<Bytes>> {
        let found = self.services()?.live(target).await?;
        self.meter.charge_record(found.as_ref().map_or(0, Bytes::len))?;
        Ok(found)
    }

    pub async fn list(&mut self, query: &[u8]) -> ServiceResult<Vec<Bytes>> {
        self.meter.charge_document(query)?;
        let found = self.services()?.list(&decode("query", query)?).await?;
        self.meter.charge_record(found.iter().map(Bytes::len).sum())?;
        self.if_they_fit(found)
    }

    pub async fn list_page(&mut self, query: &[u8], options: &[u8]) -> ServiceResult<Bytes> {
        [query, options].into_iter().try_for_each(|json| self.meter.charge_document(json))?;
        let page = self.services()?.list_page(&decode("query", query)?, &decode("options", options)?).await?;
        self.meter.charge_record(page.len())?;
        self.meter.check_room_for(page.len())?;
        Ok(page)
    }

    pub async fn create(&mut self, target: ObjectRef, document: &[u8]) -> ServiceResult<Bytes> {
        self.meter.charge_document(document)?;
        self.write(target, decode("document", document).map(Change::Create)).await
    }

    pub async fn patch(&mut self, target: ObjectRef, patch: &[u8], options: &[u8]) -> ServiceResult<Bytes> {
        [patch, options].into_iter().try_for_each(|json| self.meter.charge_document(json))?;
        let change = decode("patch", patch).and_then(|patch| Ok(Change::Patch(patch, decode("options", options)?)));
        self.write(target, change).await
    }

    pub async fn delete(&mut self, target: ObjectRef, preconditions: &[u8]) -> ServiceResult<()> {
        self.write(target, decode("preconditions", preconditions).map(Change::Delete)).await.map(drop)
    }

    pub fn open_bmc(&mut self, target: &[u8]) -> ServiceResult<BmcAccess> {
        self.meter.open_bmcs.spend()?;
        self.meter.charge_document(target)?;
        decode("BMC target", target)
    }

    pub async fn redfish_read(&mut self, bmc: BmcAccess, path: &str, options: &[u8]) -> ServiceResult<Reply> {
        self.meter.charge_document(options)?;
        let services = self.services()?;
        let (bmc, link) = parse_address(bmc, Method::Get, path)?;
        let reply = services.redfish_read(&bmc, &link, decode("options", options)?).await?;
        self.meter.charge_record(reply.body.len())?;
        Ok(reply)
    }

    pub async fn redfish_write(
        &mut self,
        bmc: BmcAccess,
        method: Method,
        path: &str,
        body: Bytes,
        options: &[u8],
    ) -> ServiceResult<Reply> {
        self.meter.writes.spend()?;
        [&body[..], options].into_iter().try_for_each(|json| self.meter.charge_document(json))?;
        let services = self.services()?;
        let (bmc, link) = parse_address(bmc, method, path)?;
        let write = RedfishWrite { method, link, body, options: decode("options", options)? };
        let (is_upload, started) = (write.options.upload.is_some(), Instant::now());
        let reply = services.redfish_write(&bmc, write).await;
        // An upload has a time limit of its own, and the plugin must still be able to record its result.
        if is_upload {
            self.meter.extend_deadline(started.elapsed());
        }
        reply
    }

    pub async fn fetch(&mut self, request: &[u8], body: Bytes) -> ServiceResult<Fetched> {
        [request, &body[..]].into_iter().try_for_each(|json| self.meter.charge_document(json))?;
        let request = decode::<Fetch>("request", request);
        if request.as_ref().is_ok_and(|request| request.method != Method::Get) {
            self.meter.writes.spend()?;
        }
        let reply = self.services()?.fetch(request?, body).await?;
        self.meter.charge_record(reply.body.len())?;
        Ok(reply)
    }

    pub async fn ssh(&mut self, target: BmcAccess, command: &[u8]) -> ServiceResult<Ran> {
        self.meter.writes.spend()?;
        self.meter.charge_document(command)?;
        let services = self.services()?;
        let bmc = BmcHandle { origin: target.origin.parse().map_err(invalid_address)?, target };
        services.ssh(&bmc, decode("command", command)?).await
    }

    pub fn refresh(&mut self, origin: &str) -> ServiceResult<bool> {
        Ok(self.services()?.refresh(&origin.parse().map_err(invalid_address)?)?)
    }

    pub async fn read_manifest(&mut self, repository: &[u8], reference: &str) -> ServiceResult<Bytes> {
        self.meter.charge_document(repository)?;
        let manifest = self.services()?.read_manifest(&decode("repository", repository)?, reference).await?;
        self.meter.charge_record(manifest.len())?;
        Ok(manifest)
    }

    pub async fn measure(&mut self, file: &[u8]) -> ServiceResult<u64> {
        self.meter.charge_document(file)?;
        self.services()?.measure(&decode("file", file)?).await
    }

    pub async fn fetch_blob(&mut self, blob: &[u8]) -> ServiceResult<bool> {
        self.meter.charge_document(blob)?;
        self.services()?.fetch_blob(&decode("blob", blob)?).await
    }

    pub async fn attach_blob(&mut self, body: &[u8]) -> ServiceResult<()> {
        self.meter.charge_document(body)?;
        self.services()?.attach_blob(decode("body", body)?).await
    }

    pub async fn fingerprint(&mut self, secret: &[u8]) -> ServiceResult<String> {
        self.meter.charge_document(secret)?;
        self.services()?.fingerprint(&decode("secret", secret)?).await
    }

    pub async fn user_name(&mut self, credentials: &[u8]) -> ServiceResult<String> {
        self.meter.charge_document(credentials)?;
        self.services()?.user_name(&decode("credentials", credentials)?).await
    }

    pub fn record_metrics(&mut self, samples: &[u8]) -> Result<(), Fault> {
        self.meter.charge_document(samples)?;
        let samples =
            serde_json::from_slice(samples).map_err(|cause| Fault::Contract(format!("malformed samples: {cause}")));
        self.services()?.record_metrics(samples?)
    }

    pub fn log(&mut self, level: Level, message: &str, source: Option<&str>) -> Result<(), Fault> {
        self.meter.log_lines.spend()?;
        self.services()?.log(level, &one_line(message), source.map(one_line).as_deref());
        Ok(())
    }

    /// Takes what the plugin writes to WASI's standard output or error.
    pub fn print(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.meter.host_call()?;
        self.printed.extend(bytes);
        self.printed.drain(..self.printed.len().saturating_sub(MAX_PRINTED_BYTES));
        Ok(())
    }

    /// Ends the call. What the plugin printed goes to the log, or after a trap into the report, because a
    /// language's runtime prints the cause before it traps.
    pub fn finish<T>(&mut self, result: Result<T, Fault>) -> Result<T, Fault> {
        let mut printed = std::mem::take(&mut self.printed);
        let is_unexplained = self.stopped.is_none() && matches!(result, Err(Fault::Crash(_)));
        let mut result = self.stopped.take().map_or(result, Err);
        if is_unexplained && !printed.is_empty() {
            let report = crash_report(&String::from_utf8_lossy(&printed));
            result = Err(Fault::Crash(report));
            printed.clear();
        }
        if let Some(mut services) = self.services.take() {
            let printed = String::from_utf8_lossy(&printed);
            let allowed = printed.lines().take_while(|_| self.meter.log_lines.spend().is_ok());
            allowed.for_each(|line| services.log(Level::Info, &one_line(line), None));
            services.finish();
        }
        result
    }

    /// A malformed write counts against the limits like any other, so it is reported only after the metering.
    async fn write(&mut self, target: ObjectRef, change: ServiceResult<Change>) -> ServiceResult<Bytes> {
        self.meter.writes.spend()?;
        self.services()?.write(Write { target, change: change? }).await
    }

    fn if_they_fit(&self, objects: Vec<Bytes>) -> ServiceResult<Vec<Bytes>> {
        self.meter.check_room_for(objects.iter().map(Bytes::len).sum())?;
        Ok(objects)
    }
}
