//! Which version of each plugin runs, and why the desired one does not.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
};

use davit_api::{Finalizer, PluginStatus, RolloutPhase};
use davit_contract::{Controller, Kind, Manifest};
use davit_controller::PluginVersion;
use davit_servers::{PluginState, PluginSummary, Plugins};
use parking_lot::RwLock;
use tokio::sync::watch;

use crate::{
    desired::{DesiredPlugin, PluginSource},
    error::StartError,
    running::Running,
    shadow::Shadow,
};

/// How far a plugin is from what is desired for it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Starting,
    /// The desired version runs.
    Running,
    /// The desired version cannot start. A fallback may be running in its place.
    Blocked(StartError),
    Suspended,
    /// The plugin has no source any longer.
    Removed,
}

impl Phase {
    /// The reason of the Plugin's `Ready` condition.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Starting => "Starting",
            Self::Running => "Running",
            Self::Blocked(error) => error.reason(),
            Self::Suspended => "Suspended",
            Self::Removed => "Removed",
        }
    }

    pub fn message(&self) -> String {
        match self {
            Self::Starting => "the plugin is starting".into(),
            Self::Running => "the plugin is running".into(),
            Self::Blocked(error) => error.to_string(),
            Self::Suspended => "the plugin is suspended".into(),
            Self::Removed => "no source, file or bundled plugin that is on has this name".into(),
        }
    }
}

/// What a plugin's latest version declared that still matters when the plugin no longer runs.
#[derive(Clone, Default)]
pub struct Footprint {
    pub finalizers: Vec<Finalizer>,
    pub webhooks: Vec<String>,
    pub kinds: Vec<Kind>,
}

impl Footprint {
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
            webhooks: manifest.webhooks().map(|webhook| webhook.path()).collect(),
            kinds: manifest.controllers.iter().map(|controller| controller.kind.clone()).collect(),
        }
    }
}

pub fn kind_of(finalizer: &Finalizer) -> Kind {
    Kind { api_version: finalizer.api_version.clone().into(), kind: finalizer.kind.clone().into() }
}

/// What is known about one plugin. It does not keep a version alive: its supervisor does.
#[derive(Clone, Default)]
pub struct Entry {
    active: Weak<PluginVersion>,
    canary: Weak<PluginVersion>,
    shadow: Weak<Shadow>,
    /// Where the active version came from.
    pub source: Option<Arc<PluginSource>>,
    pub phase: Phase,
    /// The generation of the Plugin object that the phase refers to.
    pub generation: Option<i64>,
    /// The phase of the rollout that the supervisor has put into effect.
    pub rollout_phase: Option<RolloutPhase>,
    /// Whether there is a version to roll back to.
    pub can_go_back: bool,
    /// Whether the plugin directory has a file of this name.
    pub has_file: bool,
    pub footprint: Footprint,
}

impl Entry {
    pub fn active(&self) -> Option<Arc<PluginVersion>> {
        self.active.upgrade()
    }

    pub fn canary(&self) -> Option<Arc<PluginVersion>> {
        self.canary.upgrade()
    }

    pub fn shadow(&self) -> Option<Arc<Shadow>> {
        self.shadow.upgrade()
    }
}

/// The supervisors write here, and the status writer, the readiness check and the servers read.
#[derive(Default)]
pub struct PluginRegistry {
    entries: RwLock<BTreeMap<String, Entry>>,
    /// Whether the Plugin objects have been read at least once.
    has_plugin_objects: watch::Sender<bool>,
}

impl PluginRegistry {
    /// Adds a name. Its footprint starts as an earlier operator has reported it in `status`.
    pub(crate) fn register(&self, plugin: &str, status: PluginStatus) {
        let PluginStatus { finalizers, webhooks, .. } = status;
        let reported = Footprint { kinds: finalizers.iter().map(kind_of).collect(), finalizers, webhooks };
        self.edit(plugin, |entry| {
            if entry.active().is_none() && entry.footprint.kinds.is_empty() && entry.footprint.webhooks.is_empty() {
                entry.footprint = reported;
            }
        });
    }

    pub(crate) fn set_active(&self, plugin: &str, running: Option<&Running>) {
        self.edit(plugin, |entry| {
            entry.active = running.map(|running| Arc::downgrade(&running.version)).unwrap_or_default();
            entry.source = running.map(|running| running.source.clone());
            running.into_iter().for_each(|running| entry.footprint = Footprint::of(running.version.manifest()));
        });
    }

    pub(crate) fn set_canary(&self, plugin: &str, canary: Option<&Arc<PluginVersion>>) {
        self.edit(plugin, |entry| entry.canary = canary.map(Arc::downgrade).unwrap_or_default());
    }

    pub(crate) fn set_shadow(&self, plugin: &str, shadow: Option<&Arc<Shadow>>) {
        self.edit(plugin, |entry| entry.shadow = shadow.map(Arc::downgrade).unwrap_or_default());
    }

    pub(crate) fn set_phase(&self, plugin: &str, phase: Phase, desired: &DesiredPlugin) {
        self.edit(plugin, |entry| {
            (entry.phase, entry.generation, entry.has_file) = (phase, desired.generation, desired.file.is_some());
            (entry.rollout_phase, entry.can_go_back) = (desired.rollout_phase(), desired.can_go_back());
        });
    }

    pub(crate) fn entries(&self) -> BTreeMap<String, Entry> {
        self.entries.read().clone()
    }

    pub(crate) fn shadow(&self, plugin: &str) -> Option<Arc<Shadow>> {
        self.entries.read().get(plugin)?.shadow()
    }

    pub(crate) fn set_has_plugin_objects(&self) {
        self.has_plugin_objects.send_replace(true);
    }

    pub(crate) fn has_plugin_objects(&self) -> bool {
        *self.has_plugin_objects.borrow()
    }

    pub(crate) async fn wait_for_plugin_objects(&self) {
        self.has_plugin_objects.subscribe().wait_for(|has_them| *has_them).await.ok();
    }

    fn edit(&self, plugin: &str, edit: impl FnOnce(&mut Entry)) {
        edit(self.entries.write().entry(plugin.into()).or_default());
    }
}

impl Plugins for PluginRegistry {
    fn active(&self) -> Vec<Arc<PluginVersion>> {
        self.entries.read().values().filter_map(Entry::active).collect()
    }

    fn summaries(&self) -> Vec<PluginSummary> {
        let summary = |(name, entry): (&String, &Entry)| PluginSummary {
            name: name.clone(),
            state: match entry.phase {
                Phase::Running => PluginState::Ready,
                Phase::Starting | Phase::Blocked(_) => PluginState::NotReady,
                Phase::Suspended => PluginState::Suspended,
                Phase::Removed => PluginState::Removed,
            },
            reason: entry.phase.reason(),
            message: entry.phase.message(),
            active: entry.active(),
            webhooks: entry.footprint.webhooks.clone(),
            kinds: entry.footprint.kinds.clone(),
        };
        self.entries.read().iter().map(summary).collect()
    }
}
