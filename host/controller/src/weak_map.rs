//! How the versions of a plugin hand queues and sockets on to each other.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

/// A map that does not keep its values alive: an entry lasts while something else has its `Arc`.
pub struct WeakMap<K, V>(Mutex<HashMap<K, Weak<V>>>);

impl<K, V> Default for WeakMap<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> WeakMap<K, V> {
    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        self.0.lock().get(key)?.upgrade()
    }

    pub fn insert(&self, key: K, value: V) -> Arc<V> {
        let (mut all, value) = (self.0.lock(), Arc::new(value));
        all.retain(|_, other| other.strong_count() > 0);
        all.insert(key, Arc::downgrade(&value));
        value
    }

    /// The lookup and the insertion are not atomic. They need not be, since every key has a plugin's name in it, and
    /// only one task starts the versions of a plugin.
    pub fn get_or_insert_with(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        self.get(&key).unwrap_or_else(|| self.insert(key, make()))
    }
}
