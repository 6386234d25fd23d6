use std::sync::{Arc, Weak};

use davit_contract::{Kind, Selector};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use tokio::sync::watch;

use crate::{Event, Store};

/// What makes two watches the same, and so shared.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub kind: Kind,
    pub namespace: Option<String>,
    pub selector: Selector,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SyncState {
    Starting,
    /// `era` counts the calls of `Cluster::outdate_caches` before its list began.
    Synced {
        namespaced: bool,
        era: u64,
    },
    /// The cache is empty or falling behind, for this reason.
    Failing(String),
}

type Observer = dyn Fn(&Event) + Send + Sync;

/// Events flow for as long as this is held.
pub struct Subscription(#[expect(dead_code, reason = "held for its drop")] Arc<Observer>);

/// A store that a watch keeps current, and those who want to hear of it.
pub struct Cache {
    pub(crate) scope: Scope,
    pub(crate) state: watch::Sender<SyncState>,
    store: RwLock<Store>,
    /// Locked from a change until all have heard of it, so that they hear of changes in order.
    observers: Mutex<Vec<Weak<Observer>>>,
}

impl Cache {
    pub(crate) fn new(scope: Scope) -> Self {
        Self {
            scope,
            state: watch::Sender::new(SyncState::Starting),
            store: RwLock::default(),
            observers: Mutex::default(),
        }
    }

    pub fn store(&self) -> RwLockReadGuard<'_, Store> {
        self.store.read()
    }

    /// The observer runs after the store shows the event, and must not block.
    pub fn subscribe(&self, observer: impl Fn(&Event) + Send + Sync + 'static) -> Subscription {
        attach(&mut self.observers.lock(), Arc::new(observer))
    }

    /// Like [`Self::subscribe`], but the objects that are there already arrive first, as additions.
    pub fn replay_and_subscribe(&self, observer: impl Fn(&Event) + Send + Sync + 'static) -> Subscription {
        let mut observers = self.observers.lock();
        self.store().additions().for_each(|event| observer(&event));
        attach(&mut observers, Arc::new(observer))
    }

    pub(crate) fn edit<T>(&self, edit: impl FnOnce(&mut Store) -> T) -> T {
        edit(&mut self.store.write())
    }

    pub(crate) fn apply<E: IntoIterator<Item = Event>>(&self, change: impl FnOnce(&mut Store) -> E) {
        let observers = self.observers.lock();
        for event in self.edit(change) {
            observers.iter().filter_map(Weak::upgrade).for_each(|observer| observer(&event));
        }
    }
}

fn attach(observers: &mut Vec<Weak<Observer>>, observer: Arc<Observer>) -> Subscription {
    observers.retain(|existing| existing.strong_count() > 0);
    observers.push(Arc::downgrade(&observer));
    Subscription(observer)
}
