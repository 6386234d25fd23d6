//! A store that a watch keeps current, with the handlers that hear of its events.

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use bytes::Bytes;
use davit_contract::{Error, ErrorKind, Kind, Metadata, ObjectRef, Selector};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use tokio::sync::{Notify, watch};

use crate::{Event, Key, Store, decode::unreadable};

/// What a cache covers. Watches with equal scopes share one cache.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub kind: Kind,
    pub namespace: Option<String>,
    pub selector: Selector,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SyncState {
    Starting,
    /// `list_generation` is how often `Cluster::relist_all` had been called when the cache last made sure that it is current.
    Synced {
        list_generation: u64,
    },
    /// The cluster lacks the kind, and so has no such objects.
    NotServed(String),
    Failing(Staleness),
}

/// Since when a cache has been empty or falling behind, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Staleness {
    pub since: Instant,
    pub reason: String,
}

type EventHandler = dyn Fn(&Event) + Send + Sync;

/// A handler's registration. The handler gets events until this is dropped.
pub struct Subscription(#[expect(dead_code, reason = "the cache has only a weak reference")] Arc<EventHandler>);

pub struct Cache {
    pub(crate) scope: Scope,
    pub(crate) state: watch::Sender<SyncState>,
    /// The kind's scope. It is known before the first object arrives.
    pub(crate) is_namespaced: AtomicBool,
    /// Whether a list has ever been completed.
    pub(crate) has_listed: AtomicBool,
    store: RwLock<Store>,
    /// The lock is kept until every handler has had an event, so that all of them get events in order.
    handlers: Mutex<Vec<Weak<EventHandler>>>,
}

impl Cache {
    pub(crate) fn new(scope: Scope) -> Self {
        Self {
            scope,
            state: watch::Sender::new(SyncState::Starting),
            is_namespaced: false.into(),
            has_listed: false.into(),
            store: RwLock::default(),
            handlers: Mutex::default(),
        }
    }

    pub fn store(&self) -> RwLockReadGuard<'_, Store> {
        self.store.read()
    }

    /// Returns the store, or an error if it is empty only because its kind could not be listed.
    pub fn listed(&self) -> Result<RwLockReadGuard<'_, Store>, Error> {
        match (!self.has_listed.load(Relaxed)).then(|| self.staleness()).flatten() {
            Some(Staleness { reason, .. }) => {
                let error =
                    ErrorKind::Unreachable.because(format!("{} has not been listed: {reason}", self.scope.kind));
                Err(error.with_reason("NotListed"))
            }
            None => Ok(self.store()),
        }
    }

    pub fn is_namespaced(&self) -> bool {
        self.is_namespaced.load(Relaxed)
    }

    pub fn staleness(&self) -> Option<Staleness> {
        if let SyncState::Failing(staleness) = &*self.state.borrow() { Some(staleness.clone()) } else { None }
    }

    /// Returns the cached object, or an error if it is set aside, so that nobody acts on an outdated version.
    pub fn get(&self, target: &ObjectRef) -> Result<Option<Bytes>, Error> {
        let (store, key) = (self.listed()?, Key::from(target));
        store.why_unreadable(&key).map_or_else(|| Ok(store.get(&key)), |cause| Err(unreadable(target, cause)))
    }

    /// Sets aside a cached object that a reader cannot decode into its type, unless it has changed since it was read.
    pub fn set_aside_decoded(&self, metadata: &Metadata, cause: &str) {
        let key = Key::new(metadata.namespace.as_deref(), &metadata.name);
        let read = metadata.resource_version.as_ref().and_then(|version| version.parse().ok());
        self.set_aside(&key, cause, |store| store.version(&key).filter(|cached| Some(*cached) == read));
    }

    /// Counts an object that one plugin cannot decode, if it is still at this version. Returns whether that is news.
    pub fn count_as_undecodable(&self, key: &Key, resource_version: &str) -> bool {
        resource_version.parse().is_ok_and(|version| self.edit(|store| store.count_as_undecodable(key, version)))
    }

    /// Counts the object as unreadable until a version after `version` arrives, and names it in the log.
    pub(crate) fn set_aside(&self, key: &Key, cause: &str, version: impl FnOnce(&Store) -> Option<u64>) {
        if self.edit(|store| version(store).is_some_and(|version| store.set_aside(key, version, cause))) {
            tracing::error!(object = %key.of_kind(&self.scope.kind), cause, "object set aside");
        }
    }

    /// Adds an event handler. It runs after the store shows the event, and must not block.
    pub fn subscribe(&self, handler: impl Fn(&Event) + Send + Sync + 'static) -> Subscription {
        attach(&mut self.handlers.lock(), Arc::new(handler))
    }

    /// Like [`Self::subscribe`], but the objects that are there already arrive first, as additions.
    pub fn replay_and_subscribe(&self, handler: impl Fn(&Event) + Send + Sync + 'static) -> Subscription {
        let mut handlers = self.handlers.lock();
        self.store().additions().for_each(|event| handler(&event));
        attach(&mut handlers, Arc::new(handler))
    }

    /// Returns a signal that is raised at each event, for as long as the subscription is kept.
    pub fn signal_changes(&self) -> (Arc<Notify>, Subscription) {
        let changed = Arc::new(Notify::new());
        let notify = changed.clone();
        (changed, self.subscribe(move |_| notify.notify_one()))
    }

    pub(crate) fn edit<T>(&self, edit: impl FnOnce(&mut Store) -> T) -> T {
        edit(&mut self.store.write())
    }

    pub(crate) fn apply<E: IntoIterator<Item = Event>>(&self, change: impl FnOnce(&mut Store) -> E) {
        let handlers = self.handlers.lock();
        for event in self.edit(change) {
            handlers.iter().filter_map(Weak::upgrade).for_each(|handler| handler(&event));
        }
    }
}

fn attach(handlers: &mut Vec<Weak<EventHandler>>, handler: Arc<EventHandler>) -> Subscription {
    handlers.retain(|existing| existing.strong_count() > 0);
    handlers.push(Arc::downgrade(&handler));
    Subscription(handler)
}
