//! What each generation of the WIT must provide, so that the rest of the host sees only its own types.

use async_trait::async_trait;
use davit_contract::{Error, ObjectRef};
use davit_services::{Cause, HttpRequest, HttpResponse, InformerEvent, Outcome};
use wasmtime::{
    Result, Store,
    component::{Instance, InstancePre, Linker},
};

use crate::call::Call;

/// One generation of the package `davit:operator`: the versions that are compatible with each other.
pub struct Generation {
    /// The versions that this generation serves, as a semver requirement.
    pub versions: &'static str,
    /// Defines the generation's imports.
    pub add_imports: fn(&mut Linker<Call>) -> Result<()>,
    /// Looks up a component's exports. Returns `None` if it lacks the one that describes it.
    pub find_exports: fn(&InstancePre<Call>) -> Option<Box<dyn ExportAdapter>>,
}

/// A fresh instance of a plugin, which serves one call.
pub struct Guest<'a> {
    pub store: &'a mut Store<Call>,
    pub instance: Instance,
}

/// An export that a plugin needs only if its manifest declares a use for it.
#[derive(Clone, Copy)]
pub enum Export {
    Reconciler,
    HttpHandler,
    Admission,
    Informer,
    DnsZone,
}

impl Export {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reconciler => "reconciler",
            Self::HttpHandler => "http-handler",
            Self::Admission => "admission",
            Self::Informer => "informer",
            Self::DnsZone => "dns-zone",
        }
    }
}

/// Calls one component's exports, converting from and to the host's types. Byte strings are JSON documents.
#[async_trait]
pub trait ExportAdapter: Send + Sync {
    /// Whether the component has the export, with the types that the contract gives it.
    fn has(&self, guest: &mut Guest<'_>, export: Export) -> bool;

    async fn describe(&self, guest: Guest<'_>) -> Result<Vec<u8>>;
    async fn check(&self, guest: Guest<'_>, settings: Vec<u8>) -> Result<Result<(), String>>;
    async fn reconcile(&self, guest: Guest<'_>, key: ObjectRef, cause: Cause) -> Result<Outcome>;
    async fn notify(&self, guest: Guest<'_>, name: &str, event: InformerEvent) -> Result<Result<(), Error>>;
    async fn handle(&self, guest: Guest<'_>, request: HttpRequest) -> Result<HttpResponse>;
    async fn review(&self, guest: Guest<'_>, request: Vec<u8>) -> Result<Vec<u8>>;
    async fn answer(&self, guest: Guest<'_>, question: Vec<u8>) -> Result<Result<Vec<u8>, Error>>;
}
