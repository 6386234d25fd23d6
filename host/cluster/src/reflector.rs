//! Keeps one cache current: list, then watch, for ever.

use std::{collections::HashSet, sync::Arc, time::Duration};

use davit_contract::{Error, ErrorKind};
use http::StatusCode;
use http_body_util::BodyExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ListMeta, Status};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tokio::sync::watch;

use crate::{
    Cache, Object,
    api::{Api, refusal, transport_error, with_query},
    cache::SyncState,
};

const PAGE_SIZE: &str = "500";
const WATCH_SECONDS: u64 = 120;
/// A watch that outlives its own timeout by this much is on a dead connection.
const WATCH_GRACE: Duration = Duration::from_secs(15);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const MAX_RETRY: Duration = Duration::from_secs(5);

enum Phase {
    List,
    Watch { version: u64 },
}

#[derive(Deserialize)]
struct Page {
    metadata: ListMeta,
    items: Vec<Box<RawValue>>,
}

#[derive(Deserialize)]
#[serde(tag = "type", content = "object", rename_all = "UPPERCASE")]
enum Notice {
    Added(Value),
    Modified(Value),
    Deleted(Value),
    Bookmark { metadata: ListMeta },
    Error(Box<Status>),
}

pub struct Reflector {
    api: Arc<Api>,
    cache: Arc<Cache>,
    phase: Phase,
    retry: Duration,
}

impl Reflector {
    pub fn new(api: Arc<Api>, cache: Arc<Cache>) -> Self {
        Self { api, cache, phase: Phase::List, retry: FIRST_RETRY }
    }

    /// Lists anew whenever the era changes.
    pub async fn run(mut self, mut eras: watch::Receiver<u64>) {
        loop {
            let era = *eras.borrow_and_update();
            tokio::select! {
                () = self.follow(era) => {}
                Ok(()) = eras.changed() => self.phase = Phase::List,
            }
        }
    }

    async fn follow(&mut self, era: u64) {
        loop {
            if let Err(error) = self.step(era).await {
                self.recover_from(error);
            }
            // Also after a clean end, in case a proxy ends every watch at once.
            tokio::time::sleep(self.retry).await;
        }
    }

    async fn step(&mut self, era: u64) -> Result<(), Error> {
        let scope = &self.cache.scope;
        let resource = self.api.resource(&scope.kind).await?;
        let path = resource.collection_path(scope.namespace.as_deref())?;
        let version = match self.phase {
            Phase::List => self.list(&path).await?,
            Phase::Watch { version } => version,
        };
        self.phase = Phase::Watch { version };
        let watch = self.watch(&path, version, SyncState::Synced { namespaced: resource.namespaced, era });
        tokio::time::timeout(Duration::from_secs(WATCH_SECONDS) + WATCH_GRACE, watch).await.unwrap_or(Ok(()))
    }

    fn recover_from(&mut self, error: Error) {
        let kind = &self.cache.scope.kind;
        self.retry = (self.retry * 2).min(MAX_RETRY);
        match error.kind {
            // Our version has expired, which is routine.
            ErrorKind::Conflict => return self.phase = Phase::List,
            ErrorKind::NotFound => {
                self.api.forget(kind);
                self.phase = Phase::List;
            }
            _ => {}
        }
        let was_synced = matches!(*self.cache.state.borrow(), SyncState::Synced { .. });
        if was_synced {
            tracing::warn!(%kind, %error, "watch interrupted");
        }
        self.cache.state.send_replace(SyncState::Failing(error.message));
    }

    async fn list(&self, path: &str) -> Result<u64, Error> {
        let scope = &self.cache.scope;
        let selector = scope.selector.to_string();
        let (mut listed, mut next_page) = (HashSet::new(), String::new());
        loop {
            let query = [("limit", PAGE_SIZE), ("labelSelector", &selector), ("continue", &next_page)];
            let page: Page = self.api.get(&with_query(path, &query)).await?;
            let version = version_of(&page.metadata)?;
            self.cache.edit(|store| store.list_started(version));
            for item in page.items {
                let mut object = object(serde_json::from_str(item.get()).map_err(malformed)?)?;
                // Lists of built-in kinds leave these out of their items.
                object.json["apiVersion"] = json!(scope.kind.api_version);
                object.json["kind"] = json!(scope.kind.kind);
                listed.insert(object.key.clone());
                self.cache.apply(|store| store.listed(object));
            }
            next_page = page.metadata.continue_.unwrap_or_default();
            if next_page.is_empty() {
                self.cache.apply(|store| store.list_ended(version, &listed));
                tracing::info!(kind = %scope.kind, objects = listed.len(), "listed");
                return Ok(version);
            }
        }
    }

    async fn watch(&mut self, path: &str, version: u64, synced: SyncState) -> Result<(), Error> {
        let query = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("labelSelector", &self.cache.scope.selector.to_string()),
            ("resourceVersion", &version.to_string()),
            ("timeoutSeconds", &WATCH_SECONDS.to_string()),
        ];
        let mut body = self.api.stream(&with_query(path, &query)).await?;
        self.cache.state.send_replace(synced);
        let mut line = Vec::new();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|cause| transport_error(ErrorKind::Unreachable, &cause))?;
            for piece in frame.data_ref().into_iter().flat_map(|data| data.split_inclusive(|byte| *byte == b'\n')) {
                line.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    let version = self.take(serde_json::from_slice(&line).map_err(malformed)?)?;
                    (self.phase, self.retry) = (Phase::Watch { version }, FIRST_RETRY);
                    line.clear();
                }
            }
        }
        Ok(())
    }

    /// Returns the version to resume from.
    fn take(&self, notice: Notice) -> Result<u64, Error> {
        match notice {
            Notice::Added(json) | Notice::Modified(json) => {
                let object = object(json)?;
                let version = object.version;
                self.cache.apply(|store| store.watch_applied(object));
                Ok(version)
            }
            Notice::Deleted(json) => {
                let last = object(json)?;
                self.cache.apply(|store| store.watch_deleted(&last));
                Ok(last.version)
            }
            Notice::Bookmark { metadata } => version_of(&metadata),
            // Whatever ended the watch in mid-stream, a fresh list is the safe way on.
            Notice::Error(status) => Err(refusal(StatusCode::GONE, *status, ErrorKind::Unreachable)),
        }
    }
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    ErrorKind::Unreachable.because(format!("the API server sent a malformed object: {cause}"))
}

fn object(json: Value) -> Result<Object, Error> {
    Object::new(json).ok_or_else(|| malformed("it has no name or no numeric resourceVersion"))
}

fn version_of(metadata: &ListMeta) -> Result<u64, Error> {
    metadata.resource_version.as_deref().unwrap_or_default().parse().map_err(malformed)
}
