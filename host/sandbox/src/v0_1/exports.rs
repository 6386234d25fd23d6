//! Calls the exports of a 0.1 component.

use std::time::Duration;

use async_trait::async_trait;
use davit_contract::{Error, ObjectRef};
use davit_services::{Cause, Fault, HttpRequest, HttpResponse, InformerEvent, Outcome};
use wasmtime::{Result, component::InstancePre};

use super::bindings::exports::davit::operator::{admission, dns_zone, http_handler, informer, manifest, reconciler};
use crate::{
    adapter::{Export, ExportAdapter, Guest},
    call::Call,
};

/// Where a component has each export. A plugin may leave out all but `manifest`.
pub struct Exports {
    manifest: manifest::GuestIndices,
    reconciler: Option<reconciler::GuestIndices>,
    http_handler: Option<http_handler::GuestIndices>,
    admission: Option<admission::GuestIndices>,
    informer: Option<informer::GuestIndices>,
    dns_zone: Option<dns_zone::GuestIndices>,
}

impl Exports {
    pub fn find(linked: &InstancePre<Call>) -> Option<Self> {
        Some(Self {
            manifest: manifest::GuestIndices::new(linked).ok()?,
            reconciler: reconciler::GuestIndices::new(linked).ok(),
            http_handler: http_handler::GuestIndices::new(linked).ok(),
            admission: admission::GuestIndices::new(linked).ok(),
            informer: informer::GuestIndices::new(linked).ok(),
            dns_zone: dns_zone::GuestIndices::new(linked).ok(),
        })
    }
}

/// Binds an optional export to an instance. It is a macro because the generated types share no trait.
macro_rules! bind {
    ($export:expr, $guest:expr) => {
        match &$export {
            Some(export) => export.load(&mut *$guest.store, &$guest.instance),
            None => Err(Fault::Contract("it lacks the export that was called".into()).into()),
        }
    };
}

#[async_trait]
impl ExportAdapter for Exports {
    fn has(&self, guest: &mut Guest<'_>, export: Export) -> bool {
        match export {
            Export::Reconciler => bind!(self.reconciler, guest).is_ok(),
            Export::HttpHandler => bind!(self.http_handler, guest).is_ok(),
            Export::Admission => bind!(self.admission, guest).is_ok(),
            Export::Informer => bind!(self.informer, guest).is_ok(),
            Export::DnsZone => bind!(self.dns_zone, guest).is_ok(),
        }
    }

    async fn describe(&self, Guest { store, instance }: Guest<'_>) -> Result<Vec<u8>> {
        self.manifest.load(&mut *store, &instance)?.call_describe(store).await
    }

    async fn check(&self, Guest { store, instance }: Guest<'_>, settings: Vec<u8>) -> Result<Result<(), String>> {
        self.manifest.load(&mut *store, &instance)?.call_check(store, &settings).await
    }

    async fn reconcile(&self, guest: Guest<'_>, key: ObjectRef, cause: Cause) -> Result<Outcome> {
        let cause = match cause {
            Cause::Start => reconciler::Cause::Start,
            Cause::Timer => reconciler::Cause::Timer,
            Cause::Change => reconciler::Cause::Change,
        };
        Ok(match bind!(self.reconciler, guest)?.call_reconcile(guest.store, &key.into(), cause).await? {
            reconciler::Outcome::Done => Outcome::Done,
            reconciler::Outcome::AgainAfter(millis) => Outcome::AgainAfter(Duration::from_millis(millis)),
            reconciler::Outcome::Transient(error) => Outcome::Transient(error.into()),
            reconciler::Outcome::Terminal(error) => Outcome::Terminal(error.into()),
        })
    }

    async fn notify(&self, guest: Guest<'_>, name: &str, event: InformerEvent) -> Result<Result<(), Error>> {
        let event = match event {
            InformerEvent::Added(new) => informer::Event::Added(new.into()),
            InformerEvent::Updated { old, new } => {
                informer::Event::Updated(informer::Update { old: old.into(), new: new.into() })
            }
            InformerEvent::Deleted { last, may_be_stale } => {
                informer::Event::Deleted(informer::Deletion { last: last.into(), may_be_stale })
            }
        };
        Ok(bind!(self.informer, guest)?.call_notify(guest.store, name, &event).await?.map_err(Into::into))
    }

    async fn handle(&self, guest: Guest<'_>, request: HttpRequest) -> Result<HttpResponse> {
        let HttpRequest { listener, method, target, headers, body } = request;
        let request = http_handler::Request { listener, method, target, headers, body };
        let http_handler::Response { status, headers, body } =
            bind!(self.http_handler, guest)?.call_handle(guest.store, &request).await?;
        Ok(HttpResponse { status, headers, body })
    }

    async fn review(&self, guest: Guest<'_>, request: Vec<u8>) -> Result<Vec<u8>> {
        bind!(self.admission, guest)?.call_review(guest.store, &request).await
    }

    async fn answer(&self, guest: Guest<'_>, question: Vec<u8>) -> Result<Result<Vec<u8>, Error>> {
        Ok(bind!(self.dns_zone, guest)?.call_answer(guest.store, &question).await?.map_err(Into::into))
    }
}
