//! The entry to the API server: shared caches, live reads and writes.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Deref,
    sync::{Arc, Weak},
    time::Duration,
};

use bytes::Bytes;
use davit_contract::{Change, Error, ErrorKind, Kind, ListOptions, ObjectRef, Page, Propagation, Query, Watch, Write};
use http::Method;
use parking_lot::Mutex;
use serde_json::{Value, json, value::RawValue};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Cache, Key, Object,
    api::{Api, KIND_NOT_SERVED, PATH_NOT_FOUND, with_query},
    cache::{Scope, Staleness, SyncState},
    decode::{self, Item},
    list,
    reflector::Reflector,
    store::Fields,
};

const FIELD_MANAGER: &str = "davit";
const MAX_LIST_BYTES: usize = 32 << 20;
const DISCOVERY_RETRY: Duration = Duration::from_secs(2);
const JSON: &str = "application/json";

/// The API server as plugins see it: shared caches that already show our own writes.
pub struct Cluster {
    api: Arc<Api>,
    informers: Mutex<HashMap<Scope, Weak<Informer>>>,
    list_generation: watch::Sender<u64>,
}

struct Informer {
    cache: Arc<Cache>,
    _reflector: AbortOnDropHandle<()>,
}

/// One user's reference to a shared cache and to the indexes that it needs. The watch ends with the last handle.
pub struct CacheHandle {
    informer: Arc<Informer>,
    indexes: Vec<Fields>,
    is_optional: bool,
    list_generation: watch::Receiver<u64>,
}

impl CacheHandle {
    /// Waits until the cache is current. `on_failure` gets each new reason why the cache cannot sync. An optional watch
    /// gives up at the first failure.
    pub async fn synced(&self, on_failure: impl Fn(&str)) {
        let (mut states, mut reported) = (self.state.subscribe(), None);
        loop {
            let outcome = self.outcome(&states.borrow_and_update());
            match outcome {
                Some(Ok(())) => return,
                Some(Err(reason)) if reported.as_ref() != Some(&reason) => on_failure(reported.insert(reason)),
                _ => {}
            }
            states.changed().await.expect("the cache, which we hold, is the sender");
        }
    }

    /// Like [`Self::synced`], but returns the first failure.
    pub async fn try_sync(&self) -> Result<(), String> {
        let mut states = self.state.subscribe();
        loop {
            if let Some(outcome) = self.outcome(&states.borrow_and_update()) {
                return outcome;
            }
            states.changed().await.expect("the cache, which we hold, is the sender");
        }
    }

    pub fn is_synced(&self) -> bool {
        *self.state.borrow() == SyncState::Synced { list_generation: *self.list_generation.borrow() }
    }

    /// Returns how a wait for this cache ends in this state, or `None` if it goes on.
    fn outcome(&self, state: &SyncState) -> Option<Result<(), String>> {
        match state {
            SyncState::Starting => None,
            SyncState::Synced { list_generation } => {
                (*list_generation == *self.list_generation.borrow()).then_some(Ok(()))
            }
            SyncState::NotServed(reason) | SyncState::Failing(Staleness { reason, .. }) => {
                Some(if self.is_optional { Ok(()) } else { Err(reason.clone()) })
            }
        }
    }
}

impl Deref for CacheHandle {
    type Target = Cache;

    fn deref(&self) -> &Cache {
        &self.informer.cache
    }
}

impl Drop for CacheHandle {
    fn drop(&mut self) {
        self.edit(|store| self.indexes.iter().for_each(|fields| store.release_index(fields)));
    }
}

impl Cluster {
    pub fn new(client: kube::Client) -> Self {
        Self { api: Arc::new(Api::new(client)), informers: Mutex::default(), list_generation: watch::Sender::new(0) }
    }

    /// Makes every cache list again, or show that its watch has caught up. A new leader needs that, since its watches may have been lagging.
    pub fn relist_all(&self) {
        self.list_generation.send_modify(|list_generation| *list_generation += 1);
    }

    /// Joins the cache for this kind, namespace and selector, starting it if need be.
    pub fn watch(&self, watch: &Watch) -> CacheHandle {
        let Watch { kind, namespace, selector, indexes, optional, .. } = watch.clone();
        let scope = Scope { kind, namespace, selector };
        let informer = {
            let mut informers = self.informers.lock();
            informers.retain(|_, informer| informer.strong_count() > 0);
            informers.get(&scope).and_then(Weak::upgrade).unwrap_or_else(|| {
                let cache = Arc::new(Cache::new(scope.clone()));
                let reflector =
                    tokio::spawn(Reflector::new(self.api.clone(), cache.clone()).run(self.list_generation.subscribe()));
                let informer = Arc::new(Informer { cache, _reflector: AbortOnDropHandle::new(reflector) });
                informers.insert(scope, Arc::downgrade(&informer));
                informer
            })
        };
        informer.cache.edit(|store| indexes.iter().for_each(|fields| store.retain_index(fields)));
        CacheHandle { informer, indexes, is_optional: optional, list_generation: self.list_generation.subscribe() }
    }

    /// Reads an object from the API server, and updates the caches with it.
    pub async fn get(&self, target: &ObjectRef) -> Result<Option<Bytes>, Error> {
        let path = self.api.resource(&target.kind).await?.object_path(target.namespace.as_deref(), &target.name)?;
        let key = Key::from(target);
        let with_version = |cache: Arc<Cache>| Some((cache.clone(), cache.store().version(&key)?));
        let cached: Vec<_> = self.caches_covering(target).into_iter().filter_map(with_version).collect();
        match self.api.get::<Box<RawValue>>(&path).await {
            Err(error) if error.kind == ErrorKind::NotFound => {
                if error.reason != PATH_NOT_FOUND {
                    cached.iter().for_each(|(cache, seen)| cache.apply(|store| store.not_found(&key, *seen)));
                }
                Ok(None)
            }
            reply => {
                let object = decode::parse(&reply?).map_err(|cause| decode::unreadable(target, cause))?;
                Ok(Some(self.update_caches(target, object)))
            }
        }
    }

    /// Fails if the API server does not serve the kind.
    pub async fn discover(&self, kind: &Kind) -> Result<(), Error> {
        self.api.resource(kind).await.map(drop)
    }

    /// Returns every kind that the API server serves, at each of its versions.
    pub async fn served_kinds(&self) -> Result<Vec<Kind>, Error> {
        self.api.served_kinds().await
    }

    /// Waits until the cache is current, and logs `consequence` with each reason why it is not.
    ///
    /// A cluster that does not serve the kind has no such objects, so that ends the wait. Any other failure does not,
    /// since objects that cannot be read may still exist.
    pub async fn wait_for_list(&self, cache: &CacheHandle, consequence: &str) {
        let warn = |reason: &str| tracing::warn!(reason, "{consequence}");
        loop {
            match self.discover(&cache.scope.kind).await {
                Ok(()) => {
                    cache.synced(warn).await;
                    return;
                }
                Err(error) if error.reason == KIND_NOT_SERVED => return,
                Err(error) => warn(&error.message),
            }
            tokio::time::sleep(DISCOVERY_RETRY).await;
        }
    }

    /// Returns the kind's name in URLs and in RBAC.
    pub async fn plural(&self, kind: &Kind) -> Result<String, Error> {
        Ok(self.api.resource(kind).await?.plural.clone())
    }

    pub fn request_counts(&self) -> crate::RequestCounts {
        self.api.requests.lock().clone()
    }

    /// Returns how many objects are set aside, for each kind that is watched.
    pub fn unreadable_counts(&self) -> BTreeMap<Kind, usize> {
        let mut counts = BTreeMap::new();
        for cache in self.caches() {
            // Caches of one kind can overlap, so their counts cannot be added up.
            let count: &mut usize = counts.entry(cache.scope.kind.clone()).or_default();
            *count = cache.store().unreadable_count().max(*count);
        }
        counts
    }

    /// Returns for each kind that is watched the staleness of its worst cache, or `None` if all are current.
    pub fn staleness(&self) -> BTreeMap<Kind, Option<Staleness>> {
        let mut by_kind = BTreeMap::new();
        for cache in self.caches() {
            let worst: &mut Option<Staleness> = by_kind.entry(cache.scope.kind.clone()).or_default();
            *worst = worst.take().into_iter().chain(cache.staleness()).min_by_key(|staleness| staleness.since);
        }
        by_kind
    }

    /// A consistent list from the API server, by kind, namespace and selector. It leaves out unreadable objects.
    ///
    /// `charge` gets the size of each object, and can end the list.
    pub async fn list(
        &self,
        query: &Query,
        mut charge: impl FnMut(usize) -> Result<(), Error>,
    ) -> Result<Vec<Bytes>, Error> {
        let Query { kind, namespace, selector, .. } = query.clone();
        let path = self.api.resource(&kind).await?.collection_path(namespace.as_deref())?;
        let (mut objects, mut bytes) = (Vec::new(), 0);
        let collect = |_, page: Vec<Item>| {
            for item in page {
                let Item::Readable(object) = item else { continue };
                let json = Bytes::from(object.json.to_string());
                charge(json.len())?;
                bytes += json.len();
                objects.push(json);
            }
            let too_large = || {
                ErrorKind::Invalid.because(format!("the list of {} exceeds {} MiB", query.kind, MAX_LIST_BYTES >> 20))
            };
            if bytes > MAX_LIST_BYTES { Err(too_large()) } else { Ok(()) }
        };
        list::pages(&self.api, &path, &Scope { kind, namespace, selector }, collect).await?;
        Ok(objects)
    }

    /// Reads one page of a list from the API server. It leaves out unreadable objects.
    pub async fn list_page(&self, query: &Query, options: &ListOptions) -> Result<Page, Error> {
        let Query { kind, namespace, selector, .. } = query.clone();
        let path = self.api.resource(&kind).await?.collection_path(namespace.as_deref())?;
        let (_, page) = list::page(&self.api, &path, &Scope { kind, namespace, selector }, options).await?;
        let readable = page.items.into_iter().filter_map(|item| match item {
            Item::Readable(object) => Some(object.json),
            _ => None,
        });
        Ok(Page { items: readable.collect(), r#continue: page.r#continue })
    }

    /// Sends a review, such as a TokenReview, and returns its `status`. The API server stores no review.
    pub async fn review(&self, kind: &Kind, spec: Value) -> Result<Value, Error> {
        let path = self.api.resource(kind).await?.collection_path(None)?;
        let review = json!({"apiVersion": kind.api_version, "kind": kind.kind, "spec": spec});
        Ok(self.api.exchange::<Value>(Method::POST, &path, JSON, Some(&review)).await?["status"].take())
    }

    /// Sends the write once. The caches show its result before this returns.
    pub async fn write(&self, write: &Write) -> Result<Bytes, Error> {
        let (reply, target) = (self.send(write, &[]).await, &write.target);
        let is_for_subresource = write.change.subresource().is_some();
        // A live read shows the caches what the reply does not. If that fails too, the watch shows it later.
        if reply.as_ref().map_or_else(|error| error.kind == ErrorKind::OutcomeUnknown, |_| is_for_subresource) {
            self.get(target).await.ok();
        }
        let unreadable = |cause| Error { kind: ErrorKind::OutcomeUnknown, ..decode::unreadable(target, cause) };
        let reply = decode::parse(&reply?).map_err(unreadable)?;
        Ok(if is_for_subresource { reply.to_string().into() } else { self.update_caches(target, reply) })
    }

    /// Returns the object as a creation or a patch would leave it. The API server stores nothing.
    pub async fn preview(&self, write: &Write) -> Result<Bytes, Error> {
        assert!(!matches!(write.change, Change::Delete(_)), "a deletion ignores dryRun in its URL");
        let reply = self.send(write, &[("dryRun", "All")]).await.map_err(|error| match error.kind {
            ErrorKind::OutcomeUnknown => Error { kind: ErrorKind::Unreachable, ..error },
            _ => error,
        })?;
        Ok(decode::parse(&reply).map_err(|cause| decode::unreadable(&write.target, cause))?.to_string().into())
    }

    /// `query` has further parameters for a creation or a patch.
    async fn send(&self, Write { target, change }: &Write, query: &[(&str, &str)]) -> Result<Box<RawValue>, Error> {
        let resource = self.api.resource(&target.kind).await?;
        let namespace = target.namespace.as_deref();
        let mut path = resource.object_path(namespace, &target.name)?;
        path.extend(change.subresource().map(|(name, _)| format!("/{name}")));
        let url = |path: &str, own: &[(&str, &str)]| with_query(path, &[own, query].concat());
        let as_davit = [("fieldManager", FIELD_MANAGER)];
        match change {
            Change::Create(document) => {
                let url = url(&resource.collection_path(namespace)?, &as_davit);
                self.api.exchange(Method::POST, &url, JSON, Some(document)).await
            }
            Change::Patch(patch, options) => {
                let path = if options.status { path + "/status" } else { path };
                let (url, format) = match &options.apply_as {
                    Some(manager) => {
                        let force = if options.unforced { "false" } else { "true" };
                        (url(&path, &[("fieldManager", manager), ("force", force)]), "application/apply-patch+yaml")
                    }
                    None => (url(&path, &as_davit), "application/merge-patch+json"),
                };
                self.api.exchange(Method::PATCH, &url, format, Some(patch)).await
            }
            Change::Delete(how) => {
                let options = json!({
                    "preconditions": {"uid": how.uid, "resourceVersion": how.resource_version},
                    "propagationPolicy": how.propagation_policy.unwrap_or(Propagation::Background),
                });
                if !how.evict {
                    return self.api.exchange(Method::DELETE, &path, JSON, Some(&options)).await;
                }
                let metadata = json!({"namespace": namespace, "name": target.name});
                let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": options});
                self.api.exchange(Method::POST, &path, JSON, Some(&eviction)).await
            }
        }
    }

    fn update_caches(&self, target: &ObjectRef, reply: Value) -> Bytes {
        let caches = self.caches_covering(target);
        let deleted = reply["kind"] == "Status" && reply["status"] == "Success";
        if deleted {
            let uid = reply["details"]["uid"].as_str();
            caches.iter().for_each(|cache| cache.apply(|store| store.deleted(&Key::from(target), uid)));
        }
        let Some(object) = Object::new(reply) else { return Bytes::from_static(b"{}") };
        caches.iter().for_each(|cache| cache.apply(|store| store.replied(object.clone(), &cache.scope.selector)));
        object.to_bytes()
    }

    fn caches(&self) -> Vec<Arc<Cache>> {
        self.informers.lock().values().filter_map(|informer| Some(informer.upgrade()?.cache.clone())).collect()
    }

    fn caches_covering(&self, target: &ObjectRef) -> Vec<Arc<Cache>> {
        let covers = |scope: &Scope| {
            scope.kind == target.kind && (scope.namespace.is_none() || scope.namespace == target.namespace)
        };
        let informers = self.informers.lock();
        let covering = informers.iter().filter(|(scope, _)| covers(scope));
        covering.filter_map(|(_, informer)| Some(informer.upgrade()?.cache.clone())).collect()
    }
}
