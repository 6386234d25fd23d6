//! Reads the Plugin objects from their cache.

use std::collections::BTreeMap;

use davit_api::Plugin;
use davit_cluster::CacheHandle;
use davit_contract::{Query, Resource};

/// Returns the Plugins by name, or `None` if one cannot be parsed, since leaving it out could undo a suspension.
pub fn plugin_objects(cache: &CacheHandle) -> Option<BTreeMap<String, Plugin>> {
    let documents = cache.store().find(&Query::all(Plugin::KIND));
    let named = |plugin: Plugin| (plugin.name().to_owned(), plugin);
    let all: Result<_, _> = documents.iter().map(|json| serde_json::from_slice(json).map(named)).collect();
    all.inspect_err(|error| tracing::error!(%error, "a Plugin does not fit its definition; nothing is changed")).ok()
}
