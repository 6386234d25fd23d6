//! What the host can ask of a plugin.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use davit_contract::{Error, Manifest, Mutation, ObjectRef, Settings, dns};

use crate::{Digest, Fault, HostServices, ServiceResult};

/// A compiled plugin. Each call runs in a fresh instance, whose imports lead to the given services.
///
/// The methods mirror the exports of `wit/operator.wit`, which documents them.
#[async_trait]
pub trait PluginExports: Send + Sync {
    fn manifest(&self) -> &Manifest;
    fn digest(&self) -> Digest;

    /// Returns the plugin's reason for refusing these settings, if it refuses them.
    async fn check(&self, settings: &Settings) -> Result<Option<String>, Fault>;
    async fn reconcile(&self, services: Box<dyn HostServices>, key: ObjectRef, cause: Cause) -> Result<Outcome, Fault>;
    async fn notify(&self, services: Box<dyn HostServices>, name: &str, event: InformerEvent)
    -> Result<Outcome, Fault>;
    async fn handle(&self, services: Box<dyn HostServices>, request: HttpRequest) -> Result<HttpResponse, Fault>;
    /// Takes a Kubernetes `AdmissionRequest` as JSON.
    async fn review(&self, services: Box<dyn HostServices>, request: Vec<u8>) -> Result<Mutation, Fault>;
    async fn answer(&self, services: Box<dyn HostServices>, question: &dns::Question) -> ServiceResult<dns::Answer>;
}

/// Why a key is reconciled, ordered from the least to the most urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// The plugin is going over all its keys, because it or its shadow has started.
    Start,
    /// A timer or a retry fell due.
    Timer,
    /// A watched object or a polled Redfish resource changed.
    Change,
}

/// How a plugin says that a reconcile has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// There is nothing to do until something changes.
    Done,
    /// The key is to be reconciled again after this time, or on a change.
    AgainAfter(Duration),
    /// The reconcile failed, and is to be retried with backoff.
    Transient(Error),
    /// The reconcile failed, and only a change can help.
    Terminal(Error),
}

/// A change to one object, as an informer receives it. The objects are JSON.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InformerEvent {
    Added(Bytes),
    Updated {
        old: Bytes,
        new: Bytes,
    },
    /// `may_be_stale` means that the watch missed the deletion, so `last` may not be the object's final state.
    Deleted {
        last: Bytes,
        may_be_stale: bool,
    },
}

/// A request to one of a plugin's HTTP listeners.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HttpRequest {
    /// The listener's name in the manifest.
    pub listener: String,
    pub method: String,
    /// The path and the query, as the client sent them.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// A plugin's response to an [`HttpRequest`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HttpResponse {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}
