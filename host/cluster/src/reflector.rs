//! Keeps one cache current: list, then watch, for ever.

use std::{
    collections::HashSet,
    ops::RangeInclusive,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use davit_contract::{Error, ErrorKind, ListOptions};
use davit_supervise::contain;
use http::StatusCode;
use http_body_util::BodyExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::watch;

use crate::{
    Cache, Event, Object, Store,
    api::{Api, KIND_NOT_SERVED, refusal, transport_error, with_query},
    cache::{Staleness, SyncState},
    decode::{Item, malformed},
    list::{self, version_of},
};

const WATCH_SECONDS: u64 = 120;
/// The API server sends a bookmark two seconds before a watch ends, give or take a second.
const CATCH_UP_SECONDS: u64 = 4;
/// A watch that outlives its own timeout by this much is on a dead connection.
const WATCH_GRACE: Duration = Duration::from_secs(15);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const MAX_RETRY: Duration = Duration::from_secs(5);

enum Phase {
    List,
    /// The cache must show that it has all changes up to now, or else list again.
    CatchUp {
        version: u64,
    },
    Watch {
        version: u64,
    },
}

/// One line of a watch. The object stays raw, so that the line can be framed whatever is in it.
#[derive(Deserialize)]
struct WatchEvent<'a> {
    r#type: EventType,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum EventType {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

#[derive(Deserialize)]
struct Bookmark {
    metadata: ListMeta,
}

pub struct Reflector {
    api: Arc<Api>,
    cache: Arc<Cache>,
    phase: Phase,
    retry: Duration,
    /// Whether the watch has broken since the last list. A restore of etcd can then have gone unnoticed.
    was_interrupted: bool,
}

impl Reflector {
    pub fn new(api: Arc<Api>, cache: Arc<Cache>) -> Self {
        Self { api, cache, phase: Phase::List, retry: FIRST_RETRY, was_interrupted: false }
    }

    /// Runs until it is aborted, and makes the cache current whenever the list generation changes.
    pub async fn run(mut self, mut list_generations: watch::Receiver<u64>) {
        loop {
            let list_generation = *list_generations.borrow_and_update();
            tokio::select! {
                () = self.follow(list_generation) => {}
                Ok(()) = list_generations.changed() => self.phase = self.quickest_way_to_be_current(),
            }
        }
    }

    /// A list of one page is quicker than a bookmark, and one of a large fleet takes minutes.
    fn quickest_way_to_be_current(&self) -> Phase {
        let is_large = self.cache.store().size() > ListOptions::MAX_LIMIT as usize;
        match self.phase {
            Phase::Watch { version } if is_large && !self.was_interrupted => Phase::CatchUp { version },
            _ => Phase::List,
        }
    }

    async fn follow(&mut self, list_generation: u64) {
        loop {
            match contain(self.step(list_generation)).await {
                Ok(Ok(())) => {}
                Ok(Err(error)) => self.recover_from(error),
                Err(panic) => {
                    self.phase = Phase::List;
                    self.recover_from(
                        ErrorKind::Unreachable.because(format!("its watch has failed in the host: {panic}")),
                    );
                }
            }
            // The pause follows a clean end too, in case a proxy ends every watch at once.
            tokio::time::sleep(self.retry).await;
        }
    }

    async fn step(&mut self, list_generation: u64) -> Result<(), Error> {
        let scope = &self.cache.scope;
        let resource = self.api.resource(&scope.kind).await?;
        let path = resource.collection_path(scope.namespace.as_deref())?;
        self.cache.is_namespaced.store(resource.namespaced, Relaxed);
        let synced = SyncState::Synced { list_generation };
        let version = match self.phase {
            Phase::List => self.list(&path).await?,
            Phase::CatchUp { version } | Phase::Watch { version } => {
                let current = list::current_version(&self.api, &path).await?;
                match self.phase {
                    // The API server accepts a watch from a version that it has not reached, and then sends nothing.
                    _ if current < version => {
                        tracing::warn!(kind = %scope.kind, "the resourceVersion has gone backwards, as after a restore of etcd");
                        self.list(&path).await?
                    }
                    Phase::CatchUp { .. } => {
                        // Only a watch that gets as far as `current` changes the phase again.
                        self.phase = Phase::List;
                        return self.watch(&path, version..=current, CATCH_UP_SECONDS, synced).await;
                    }
                    _ => version,
                }
            }
        };
        self.phase = Phase::Watch { version };
        self.watch(&path, version..=version, WATCH_SECONDS, synced).await
    }

    fn recover_from(&mut self, error: Error) {
        let kind = &self.cache.scope.kind;
        self.retry = (self.retry * 2).min(MAX_RETRY);
        self.was_interrupted = true;
        match error.kind {
            // The watch's resourceVersion has expired, which is routine.
            ErrorKind::Conflict => return self.phase = Phase::List,
            ErrorKind::NotFound => {
                self.api.forget(kind);
                self.phase = Phase::List;
            }
            // An API server whose watch cache is still filling sends Retry-After. The first few are no failure.
            _ if error.retry_after.is_some() && self.retry < MAX_RETRY => return,
            _ => {}
        }
        let was_synced = matches!(*self.cache.state.borrow(), SyncState::Synced { .. });
        if was_synced {
            tracing::warn!(%kind, %error, "watch interrupted");
        }
        let since = self.cache.staleness().map_or_else(Instant::now, |earlier| earlier.since);
        self.cache.state.send_replace(match error.reason.as_str() {
            KIND_NOT_SERVED => SyncState::NotServed(error.message),
            _ => SyncState::Failing(Staleness { since, reason: error.message }),
        });
    }

    async fn list(&mut self, path: &str) -> Result<u64, Error> {
        let mut listed = HashSet::new();
        let version = list::pages(&self.api, path, &self.cache.scope, |version, items| {
            self.cache.edit(|store| store.list_started(version));
            for item in items {
                listed.insert(item.object().key.clone());
                self.put(item, Store::listed);
            }
            Ok(())
        });
        let version = version.await?;
        self.cache.has_listed.store(true, Relaxed);
        self.was_interrupted = false;
        self.cache.apply(|store| store.list_ended(version, &listed));
        tracing::info!(kind = %self.cache.scope.kind, objects = listed.len(), "listed");
        Ok(version)
    }

    /// Watches from the start of `versions`. The cache counts as synced once the watch has reached their end.
    async fn watch(
        &mut self,
        path: &str,
        versions: RangeInclusive<u64>,
        seconds: u64,
        synced: SyncState,
    ) -> Result<(), Error> {
        let limit = Duration::from_secs(seconds) + WATCH_GRACE;
        let query = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("labelSelector", &self.cache.scope.selector.to_string()),
            ("resourceVersion", &versions.start().to_string()),
            ("timeoutSeconds", &seconds.to_string()),
        ];
        let url = with_query(path, &query);
        let ended = tokio::time::timeout(limit, self.read_events(&url, versions, synced)).await;
        self.was_interrupted |= ended.is_err();
        ended.unwrap_or(Ok(()))
    }

    async fn read_events(&mut self, url: &str, versions: RangeInclusive<u64>, synced: SyncState) -> Result<(), Error> {
        let (mut body, mut line, mut synced) = (self.api.stream(url).await?, Vec::new(), Some(synced));
        let mut reach = |reflector: &mut Self, version| {
            if version >= *versions.end() {
                reflector.phase = Phase::Watch { version };
                synced.take().into_iter().for_each(|synced| _ = reflector.cache.state.send_replace(synced));
            }
        };
        reach(self, *versions.start());
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|cause| transport_error(ErrorKind::Unreachable, &cause))?;
            for piece in frame.data_ref().into_iter().flat_map(|data| data.split_inclusive(|byte| *byte == b'\n')) {
                line.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    let version = self.apply(serde_json::from_slice(&line).map_err(malformed)?)?;
                    reach(self, version);
                    self.retry = FIRST_RETRY;
                    line.clear();
                }
            }
        }
        Ok(())
    }

    /// Applies a watch event to the cache, and returns the resourceVersion to resume from.
    fn apply(&self, WatchEvent { r#type, object }: WatchEvent) -> Result<u64, Error> {
        match r#type {
            EventType::Added | EventType::Modified => {
                let item = Item::decode(object)?;
                let version = item.object().version;
                self.put(item, Store::watch_applied);
                Ok(version)
            }
            EventType::Deleted => {
                let last = Item::decode(object)?;
                self.cache.apply(|store| store.watch_deleted(last.object()));
                Ok(last.object().version)
            }
            EventType::Bookmark => {
                version_of(&serde_json::from_str::<Bookmark>(object.get()).map_err(malformed)?.metadata)
            }
            // Whatever ended the watch in mid-stream, a fresh list is the safe way on.
            EventType::Error => Err(refusal(
                StatusCode::GONE,
                serde_json::from_str(object.get()).map_err(malformed)?,
                ErrorKind::Unreachable,
            )),
        }
    }

    /// Stores a readable object with `put`, and sets an unreadable one aside.
    fn put(&self, item: Item, put: impl FnOnce(&mut Store, Object) -> Option<Event>) {
        match item {
            Item::Readable(object) => self.cache.apply(|store| put(store, object)),
            Item::Unreadable(object, cause) => self.cache.set_aside(&object.key, &cause, |_| Some(object.version)),
        }
    }
}
