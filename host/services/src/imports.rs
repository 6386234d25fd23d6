//! What a plugin can ask of the host.

use async_trait::async_trait;
use bytes::Bytes;
use davit_address::{Link, Origin};
use davit_contract::{
    BmcAccess, CredentialsRef, Fetch, ListOptions, Method, ObjectRef, Projection, Query, ReadOptions, Sample,
    SecretRef, SendOptions, Settings, SshCommand, Write,
    blob::{Blob, BlobBody, Repository, WebFile},
};
use jiff::Timestamp;

use crate::{Fault, ServiceResult};

/// Everything that one call of a plugin can learn or cause. Each call gets a value of its own.
///
/// The methods mirror the imports of `wit/operator.wit`, which documents them.
#[async_trait]
pub trait HostServices: Send {
    /// Reads one object from the cache.
    fn cached(&mut self, target: &ObjectRef) -> ServiceResult<Option<Bytes>>;
    fn find(&mut self, query: &Query) -> ServiceResult<Vec<Bytes>>;
    fn count(&mut self, query: &Query) -> ServiceResult<usize>;
    /// Returns the rows as one JSON list.
    fn rows(&mut self, projection: &Projection) -> ServiceResult<Bytes>;
    fn report_unreadable(&mut self, target: &ObjectRef, resource_version: &str, cause: &str) -> Result<(), Fault>;

    /// Reads one object from the API server.
    async fn live(&mut self, target: &ObjectRef) -> ServiceResult<Option<Bytes>>;
    async fn list(&mut self, query: &Query) -> ServiceResult<Vec<Bytes>>;
    /// Returns a `Page` as JSON.
    async fn list_page(&mut self, query: &Query, options: &ListOptions) -> ServiceResult<Bytes>;
    /// Returns the object as it was written. The result of a deletion means nothing.
    async fn write(&mut self, write: Write) -> ServiceResult<Bytes>;

    async fn redfish_read(&mut self, bmc: &BmcHandle, link: &Link, options: ReadOptions) -> ServiceResult<Reply>;
    async fn redfish_write(&mut self, bmc: &BmcHandle, write: RedfishWrite) -> ServiceResult<Reply>;
    async fn fetch(&mut self, request: Fetch, body: Bytes) -> ServiceResult<Fetched>;
    async fn ssh(&mut self, bmc: &BmcHandle, command: SshCommand) -> ServiceResult<Ran>;
    fn refresh(&mut self, origin: &Origin) -> Result<bool, Fault>;

    async fn read_manifest(&mut self, repository: &Repository, reference: &str) -> ServiceResult<Bytes>;
    async fn measure(&mut self, file: &WebFile) -> ServiceResult<u64>;
    async fn fetch_blob(&mut self, blob: &Blob) -> ServiceResult<bool>;
    async fn attach_blob(&mut self, body: BlobBody) -> ServiceResult<()>;

    async fn fingerprint(&mut self, secret: &SecretRef) -> ServiceResult<String>;
    async fn user_name(&mut self, credentials: &CredentialsRef) -> ServiceResult<String>;
    fn record_metrics(&mut self, samples: Vec<Sample>) -> Result<(), Fault>;

    fn now(&mut self) -> Timestamp;
    fn fill_random(&mut self, bytes: &mut [u8]);
    fn log(&mut self, level: Level, message: &str, source: Option<&str>);
    fn settings(&self) -> &Settings;
    fn wake(&mut self, key: ObjectRef) -> Result<(), Fault>;
    fn set_verbosity(&mut self, level: u8) -> Result<Option<u8>, Fault>;

    fn set_version(&mut self, operand: String, version: Option<String>) -> Result<(), Fault>;
    fn versions(&mut self) -> Vec<OperandVersion>;

    /// Commits what the call has gathered, such as its polls. The sandbox calls this once, after the plugin has
    /// returned or has been stopped.
    fn finish(&mut self);
}

/// A BMC that a plugin has opened.
#[derive(Clone, Debug, PartialEq)]
pub struct BmcHandle {
    /// The parsed form of `target.origin`. Requests are judged by this, and sent to this.
    pub origin: Origin,
    pub target: BmcAccess,
}

/// A request that changes something on a BMC.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RedfishWrite {
    pub method: Method,
    pub link: Link,
    pub body: Bytes,
    pub options: SendOptions,
}

/// A BMC's reply, which may have an error status.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub status: u16,
    pub location: Option<String>,
    /// The headers that describe the resource, with their names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// The reply of an HTTP server that is not a BMC, which may have an error status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fetched {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// The result of a command that was run over SSH.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ran {
    pub exit_status: Option<u32>,
    pub output: String,
    pub host_key: String,
}

/// The level of a plugin's log line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

/// The version of an operand, which is a piece of software that a plugin has installed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OperandVersion {
    pub plugin: String,
    pub operand: String,
    pub version: String,
}
