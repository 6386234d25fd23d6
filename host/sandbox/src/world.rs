use async_trait::async_trait;
use bytes::Bytes;
use davit_contract::{BmcTarget, Error, Fetch, Method, ObjectRef, Query, ReadOptions, SendOptions, Settings, Write};
use jiff::Timestamp;

use crate::{Fault, Fetched, Level, OperandVersion, Reply};

/// Why a request has no result.
#[derive(Debug)]
pub enum Failure {
    /// The plugin is told, and goes on.
    Error(Error),
    /// The call is stopped.
    Fault(Fault),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

pub type Answer<T> = Result<T, Failure>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RedfishWrite {
    pub method: Method,
    pub path: String,
    pub body: Bytes,
    pub options: SendOptions,
}

/// Everything that one call can learn or cause. The methods mirror the contract's imports.
#[async_trait]
pub trait World: Send {
    fn cached(&mut self, target: &ObjectRef) -> Answer<Option<Bytes>>;
    fn find(&mut self, query: &Query) -> Answer<Vec<Bytes>>;
    fn count(&mut self, query: &Query) -> Answer<usize>;

    async fn live(&mut self, target: &ObjectRef) -> Answer<Option<Bytes>>;
    async fn list(&mut self, query: &Query) -> Answer<Vec<Bytes>>;
    /// Returns the object as written; for a deletion, anything.
    async fn write(&mut self, write: Write) -> Answer<Bytes>;

    async fn redfish_read(&mut self, bmc: &BmcTarget, path: &str, options: ReadOptions) -> Answer<Reply>;
    async fn redfish_write(&mut self, bmc: &BmcTarget, write: RedfishWrite) -> Answer<Reply>;
    async fn fetch(&mut self, request: Fetch, body: Bytes) -> Answer<Fetched>;

    fn now(&mut self) -> Timestamp;
    fn fill_random(&mut self, bytes: &mut [u8]);
    fn log(&mut self, level: Level, message: &str, source: Option<&str>);
    fn settings(&self) -> &Settings;
    fn wake(&mut self, key: ObjectRef) -> Result<(), Fault>;
    fn set_verbosity(&mut self, level: u8) -> Result<Option<u8>, Fault>;

    fn set_version(&mut self, operand: String, version: Option<String>) -> Result<(), Fault>;
    fn versions(&mut self) -> Vec<OperandVersion>;
}
