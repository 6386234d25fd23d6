//! The little that the servers know about plugins.

use std::sync::Arc;

use davit_contract::Kind;
use davit_controller::PluginVersion;

/// A view of the plugins, which the plugin lifecycle provides.
pub trait Plugins: Send + Sync {
    /// Returns the active version of each plugin that has one.
    fn active(&self) -> Vec<Arc<PluginVersion>>;

    /// Describes every plugin that the operator has heard of, in the order of their names.
    fn summaries(&self) -> Vec<PluginSummary>;
}

pub struct PluginSummary {
    pub name: String,
    pub state: PluginState,
    /// The state as one CamelCase word, as in the Plugin's `Ready` condition.
    pub reason: &'static str,
    /// The state in words.
    pub message: String,
    /// The version that runs, which may be a fallback for the one that is asked for.
    pub active: Option<Arc<PluginVersion>>,
    /// The webhook paths of the plugin's latest version, even if that no longer runs.
    pub webhooks: Vec<String>,
    /// The kinds that the plugin's latest version reconciles, even if that no longer runs.
    pub kinds: Vec<Kind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PluginState {
    /// The version that is asked for runs.
    Ready,
    /// The version that is asked for is starting, or cannot start.
    NotReady,
    Suspended,
    Removed,
}
