use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

/// Things that versions of a plugin hand on to each other. Each lasts while anything holds it.
pub struct Shared<K, V>(Mutex<HashMap<K, Weak<V>>>);

impl<K, V> Default for Shared<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> Shared<K, V> {
    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        self.0.lock().get(key)?.upgrade()
    }

    pub fn insert(&self, key: K, value: V) -> Arc<V> {
        let (mut all, value) = (self.0.lock(), Arc::new(value));
        all.retain(|_, other| other.strong_count() > 0);
        all.insert(key, Arc::downgrade(&value));
        value
    }

    /// Keys hold a plugin's name, and one task looks after each name, so nobody comes between.
    pub fn get_or_insert_with(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        self.get(&key).unwrap_or_else(|| self.insert(key, make()))
    }
}
