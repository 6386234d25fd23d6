//! Which version of each plugin runs, and why one does not.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
};

use davit_api::{Finalizer, PluginStatus};
use davit_contract::{Controller, Kind, Manifest};
use parking_lot::RwLock;

use crate::{setback::Setback, version::Version, wish::Wish};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    #[default]
    Starting,
    AsWished,
    /// Another version may be standing in.
    Hindered(Setback),
    Suspended,
    Removed,
}

impl Standing {
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Starting => "Starting",
            Self::AsWished => "Running",
            Self::Hindered(setback) => setback.reason(),
            Self::Suspended => "Suspended",
            Self::Removed => "Removed",
        }
    }

    pub fn message(&self) -> String {
        match self {
            Self::Starting => "it is starting".into(),
            Self::AsWished => "it runs".into(),
            Self::Hindered(setback) => setback.to_string(),
            Self::Suspended => "it is suspended".into(),
            Self::Removed => "no source, file or bundled plugin that is on has this name".into(),
        }
    }

    /// Whether somebody has turned it off on purpose.
    pub fn is_dormant(&self) -> bool {
        matches!(self, Self::Suspended | Self::Removed)
    }
}

/// What of a plugin goes on mattering when it no longer runs.
#[derive(Clone, Default)]
pub struct Remains {
    pub finalizers: Vec<Finalizer>,
    pub webhooks: Vec<String>,
    pub kinds: Vec<Kind>,
}

impl Remains {
    fn of(manifest: &Manifest) -> Self {
        let finalizer = |Controller { kind, finalizer, .. }: &Controller| {
            Some(Finalizer {
                api_version: kind.api_version.to_string(),
                kind: kind.kind.to_string(),
                name: finalizer.clone()?,
            })
        };
        Self {
            finalizers: manifest.controllers.iter().filter_map(finalizer).collect(),
            webhooks: manifest.admission.iter().map(|rule| rule.path()).collect(),
            kinds: manifest.controllers.iter().map(|controller| controller.kind.clone()).collect(),
        }
    }
}

pub fn kind_of(finalizer: &Finalizer) -> Kind {
    Kind { api_version: finalizer.api_version.clone().into(), kind: finalizer.kind.clone().into() }
}

#[derive(Clone, Default)]
pub struct Entry {
    active: Weak<Version>,
    shadow: Weak<Version>,
    pub standing: Standing,
    /// The generation of the Plugin object that the standing speaks of.
    pub generation: Option<i64>,
    pub has_file: bool,
    pub remains: Remains,
}

impl Entry {
    pub fn active(&self) -> Option<Arc<Version>> {
        self.active.upgrade()
    }

    pub fn shadow(&self) -> Option<Arc<Version>> {
        self.shadow.upgrade()
    }
}

#[derive(Default)]
pub struct Roster(RwLock<BTreeMap<String, Entry>>);

impl Roster {
    /// `status` is what an earlier operator has reported.
    pub fn enrol(&self, plugin: &str, status: PluginStatus) {
        let PluginStatus { finalizers, webhooks, .. } = status;
        let remains = Remains { kinds: finalizers.iter().map(kind_of).collect(), finalizers, webhooks };
        self.edit(plugin, |entry| {
            if entry.active().is_none() && entry.remains.kinds.is_empty() && entry.remains.webhooks.is_empty() {
                entry.remains = remains;
            }
        });
    }

    pub fn set_active(&self, plugin: &str, version: Option<&Arc<Version>>) {
        self.edit(plugin, |entry| {
            entry.active = version.map(Arc::downgrade).unwrap_or_default();
            version.into_iter().for_each(|version| entry.remains = Remains::of(version.guarded.manifest()));
        });
    }

    pub fn set_shadow(&self, plugin: &str, version: Option<&Arc<Version>>) {
        self.edit(plugin, |entry| entry.shadow = version.map(Arc::downgrade).unwrap_or_default());
    }

    pub fn set_standing(&self, plugin: &str, standing: Standing, wish: &Wish) {
        self.edit(plugin, |entry| {
            (entry.standing, entry.generation, entry.has_file) = (standing, wish.generation, wish.file.is_some());
        });
    }

    pub fn entries(&self) -> BTreeMap<String, Entry> {
        self.0.read().clone()
    }

    pub fn running(&self) -> Vec<Arc<Version>> {
        self.0.read().values().filter_map(Entry::active).collect()
    }

    pub fn active(&self, plugin: &str) -> Option<Arc<Version>> {
        self.0.read().get(plugin)?.active()
    }

    pub fn shadow(&self, plugin: &str) -> Option<Arc<Version>> {
        self.0.read().get(plugin)?.shadow()
    }

    fn edit(&self, plugin: &str, edit: impl FnOnce(&mut Entry)) {
        edit(self.0.write().entry(plugin.into()).or_default());
    }
}
