//! Which version of each plugin runs, and why one does not.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
};

use parking_lot::RwLock;

use crate::version::Version;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The cluster lacks one of its kinds, so it may well have no use for the plugin.
    KindNotServed(String),
    Other(String),
}

impl Obstacle {
    pub fn reason(&self) -> &str {
        let (Self::KindNotServed(reason) | Self::Other(reason)) = self;
        reason
    }
}

#[derive(Default)]
struct Entry {
    running: Weak<Version>,
    obstacle: Option<Obstacle>,
}

#[derive(Default)]
pub struct Roster(RwLock<BTreeMap<String, Entry>>);

impl Roster {
    pub fn set(&self, plugin: &str, version: Option<&Arc<Version>>) {
        self.0
            .write()
            .insert(plugin.into(), Entry { running: version.map(Arc::downgrade).unwrap_or_default(), obstacle: None });
    }

    /// Returns whether that is news.
    pub fn report(&self, plugin: &str, obstacle: &Obstacle) -> bool {
        self.0.write().entry(plugin.into()).or_default().obstacle.replace(obstacle.clone()).as_ref() != Some(obstacle)
    }

    pub fn running(&self) -> Vec<Arc<Version>> {
        self.0.read().values().filter_map(|entry| entry.running.upgrade()).collect()
    }

    /// Why no version of the plugin runs, unless one does.
    pub fn obstacle(&self, plugin: &str) -> Option<Obstacle> {
        match self.0.read().get(plugin) {
            Some(entry) if entry.running.strong_count() > 0 => None,
            entry => entry.and_then(|entry| entry.obstacle.clone()).or(Some(Obstacle::Other("it is starting".into()))),
        }
    }
}
